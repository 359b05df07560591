// Puts a chat button on the owner's site. The chat itself is in a frame, which that site cannot read.
(() => {
  const { sites, name, label, colour, ink } = SETTINGS;
  const address = new URL("embed", document.currentScript.src);
  if (!sites.includes(location.origin)) {
    console.warn(`Inglenook: ${location.origin} is not among this agent's sites. Add it on the agent's Share page.`);
    return;
  }

  const styles = new CSSStyleSheet();
  styles.replaceSync(`
    :host { all: initial; }
    button, iframe { position: fixed; z-index: 2147483000; right: 20px; border: 0; box-shadow: 0 4px 24px #0004; }
    button { bottom: 20px; width: 56px; height: 56px; padding: 14px; border-radius: 50%; background: ${colour}; cursor: pointer; }
    button:focus-visible { outline: 3px solid ${colour}; outline-offset: 3px; }
    button[data-news]::after { content: ""; position: absolute; inset: 0 0 auto auto; width: 12px; height: 12px; border: 2px solid #fff; border-radius: 50%; background: #d92d20; }
    svg { display: block; fill: none; stroke: ${ink}; stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
    iframe { bottom: 88px; width: 400px; height: min(680px, 100dvh - 108px); border-radius: 16px; background: Canvas; }
    @media (max-width: 480px), (max-height: 480px) { iframe { inset: 0; width: 100%; height: 100dvh; border-radius: 0; } }
    @media print { :host { display: none; } }`);

  const create = (tag, values) => Object.assign(document.createElement(tag), values);
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const host = create("div");
  const shadow = host.attachShadow({ mode: "open" });
  const button = create("button", { type: "button", ariaLabel: label, title: label });
  const frame = create("iframe", { title: name, hidden: true, onload: () => frame.hidden || frame.focus() });

  let closer;
  function show(isOpen) {
    closer?.destroy(); // A phone's Back button closes the chat, and does not leave the page.
    if (isOpen && window.CloseWatcher) closer = Object.assign(new CloseWatcher(), { onclose: toggle });
    button.removeAttribute("data-news");
    if (isOpen) frame.src ||= address; // Nothing more is loaded until someone opens the chat.
    frame.hidden = !isOpen;
    button.ariaExpanded = isOpen;
    path.setAttribute("d", isOpen ? "M6 9l6 6 6-6" : "M4 6a2 2 0 0 1 2-2h12a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H9l-5 4z");
  }

  function toggle() {
    show(frame.hidden);
    (frame.hidden ? button : frame).focus();
  }

  button.onclick = toggle;
  addEventListener("message", (event) => {
    if (event.source !== frame.contentWindow) return;
    if (event.data.endsWith("news")) button.toggleAttribute("data-news", frame.hidden);
    else if (!frame.hidden) toggle();
  });
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.append(path);
  button.append(svg);
  shadow.adoptedStyleSheets = [styles];
  shadow.append(button, frame);
  show(false);
  if (document.body) document.body.append(host);
  else addEventListener("DOMContentLoaded", () => document.body.append(host));
})();
