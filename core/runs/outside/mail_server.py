"""The installation's SMTP server. The operator names it, so the network's guard does not apply."""

from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from urllib.parse import unquote, urlsplit

import aiosmtplib

from core.errors import Refusal


@dataclass(frozen=True, slots=True)
class MailServer:
    url: str = field(repr=False)
    sender: str

    async def send(self, message: EmailMessage) -> None:
        server = urlsplit(self.url)
        is_tls, is_local = server.scheme == "smtps", server.hostname in ("localhost", "127.0.0.1")
        domain = parseaddr(self.sender)[1].rpartition("@")[2]
        message["From"], message["Date"] = self.sender, formatdate()
        message["Message-ID"] = make_msgid(domain=domain)
        try:
            await aiosmtplib.send(
                message,
                hostname=server.hostname,
                port=server.port or (465 if is_tls else 587),
                username=server.username and unquote(server.username),
                password=server.password and unquote(server.password),
                local_hostname=domain,
                use_tls=is_tls,
                start_tls=not is_tls and not is_local,  # Required, so it cannot be stripped.
            )
        except aiosmtplib.SMTPRecipientsRefused:
            raise Refusal("The mail server refused that recipient.") from None
        except (aiosmtplib.SMTPException, OSError):
            raise Refusal("The mail server did not confirm the message.") from None
