"""Fetches what people attach. The bot's token goes to Slack's own file host and nowhere else."""

import aiohttp
from yarl import URL

from bots.slack.api import FAILURES, Api
from core.documents.reading import MAX_FILE_BYTES
from core.errors import Refusal
from core.language import phrase, tr
from core.messages import Attachment

_FILE_HOST = URL("https://files.slack.com")
_NOT_FETCHED = phrase(
    "it could not be fetched from Slack; check that the app has the files:read scope"
)


async def download(api: Api, session: aiohttp.ClientSession, attachment: Attachment) -> bytes:
    reference, size = attachment.reference, attachment.size
    headers = {"Authorization": f"Bearer {api.client.token}"}
    content = bytearray()
    try:
        if reference.isalnum():
            file = (await api.call("files.info", file=reference))["file"]
            reference, size = file.get("url_private", ""), file.get("size")
        url = _at_slack(reference, api)
        async with session.get(url, headers=headers, allow_redirects=False) as response:
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise Refusal(tr("it is larger than {size} MB", size=MAX_FILE_BYTES // 2**20))
    except (*FAILURES, ValueError):
        raise Refusal(tr(_NOT_FETCHED)) from None
    # Without the scope, the answer is a sign-in page with status 200.
    is_sign_in = response.content_type == "text/html" and len(content) != size
    if response.status != 200 or is_sign_in:
        raise Refusal(tr(_NOT_FETCHED))
    return bytes(content)


def _at_slack(reference: str, api: Api) -> URL:
    url = URL(reference)
    if not url.absolute or url.origin() not in (_FILE_HOST, URL(api.client.base_url).origin()):
        raise Refusal(tr("it is only a link to a file outside Slack, so upload the file itself"))
    return url
