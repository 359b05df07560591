// Signs a person in with the data that Telegram gives a Mini App.

function tellTelegram(type) {
  window.TelegramWebviewProxy?.postEvent(type, "{}");
  if (window.parent !== window) {
    window.parent.postMessage(JSON.stringify({ eventType: type }), "https://web.telegram.org");
  }
}

const launchData = new URLSearchParams(location.hash.slice(1)).get("tgWebAppData");
if (launchData) {
  const form = document.querySelector("#launch");
  tellTelegram("web_app_ready");
  tellTelegram("web_app_expand");
  history.replaceState(null, "", location.pathname + location.search);
  form.elements.data.value = launchData;
  form.submit();
}
