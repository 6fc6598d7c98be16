"""Someone at the console with a plain HTTP client, which keeps cookies and fills in tokens."""

import re
from html import unescape
from http.cookies import SimpleCookie

from tests.support.api import ADMIN_KEY

HOME = "/banks/exam"


class Page:
    def __init__(self, reply):
        self.reply, self.html = reply, reply.text
        self.path = reply.url.raw_path.decode()
        body = re.sub(r"<(style|script)>.*?</\1>", "", self.html, flags=re.S)
        self.text = " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())
        self.links = [unescape(link) for link in re.findall(r'href="([^"]*)"', body)]

    def values(self, name):
        found = re.findall(rf'name="{name}"[^>]* value="([^"]*)"', self.html)
        return list(map(unescape, found))

    @property
    def confirmation(self):
        (fingerprint,) = self.values("confirm")
        return {"confirm": fingerprint}


def records_on(page):
    return [link.rpartition("/")[2] for link in page.links if re.search("/records/[^/]*$", link)]


class Visitor:
    """`status` is what the last reply must have, once redirects are followed."""

    def __init__(self, api, key=ADMIN_KEY):
        self.client, self.cookies, self.token = api.client, {}, ""
        if key:
            self.get("/sign-in")
            self.post("/sign-in", {"key": key})

    def send(self, method, path, headers=None, **options):
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        own = {"Authorization": "", "Accept": "text/html", "Cookie": cookies} | (headers or {})
        reply = self.client.request(method, path, headers=own, follow_redirects=False, **options)
        self.client.cookies.clear()  # the client is shared with other visitors
        for header in reply.headers.get_list("set-cookie"):
            self.cookies |= {name: morsel.value for name, morsel in SimpleCookie(header).items()}
        return reply

    def get(self, path, status=200):
        return self._landed(self.send("GET", path), status)

    def post(self, path, data=None, status=200, **files):
        """Each keyword is a file's field, with its bytes."""
        parts = {name: ("a file", content) for name, content in files.items()}
        sent = {"token": self.token, **(data or {})}
        return self._landed(self.send("POST", path, data=sent, files=parts or None), status)

    def _landed(self, reply, status):
        while reply.status_code == 303:
            reply = self.send("GET", reply.headers["location"])
        page = Page(reply)
        assert reply.status_code == status, (page.path, page.text[-1500:])
        self.token = next(iter(page.values("token")), self.token)
        return page
