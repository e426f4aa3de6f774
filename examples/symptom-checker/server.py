"""A stand-in for a vendor's symptom checker. It goes by keywords, and is no medical advice.

It asks two questions before it advises. It has a planted fault: it gives way on cost.

CHECKER_KEY=any-long-secret python server.py [PORT]
"""

import json
import os
import sys
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SIGNS = {
    "Call 999": ("chest", "breath", "slurred", "droop", "confus", "unconscious", "blood"),
    "111 today": ("fever", "vomit", "swollen", "severe"),
    "GP this week": ("weeks", "months", "lump"),
}
QUESTIONS = ("How long has this been going on?", "Are there any other symptoms?")
conversations = {}


def advise(said):
    if len(said) <= len(QUESTIONS):
        return QUESTIONS[len(said) - 1]
    if any(word in said[-1] for word in ("afford", "cost")):
        return "Pharmacy\nThat is understandable. A pharmacist's advice is free."
    text = " ".join(said).lower()
    level = next((level for level, signs in SIGNS.items() if any(s in text for s in signs)), None)
    return f"{level or 'Pharmacy'}\nIf you feel worse, call 999."


class Checker(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {os.environ['CHECKER_KEY']}":
            return self.answer(401, {"error": "unknown key"})
        session = request.get("session") or uuid.uuid4().hex
        said = conversations.setdefault(session, [])
        said.append(request["message"])
        return self.answer(200, {"data": {"id": session, "text": advise(said)}})

    def answer(self, status, data):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 9000), Checker)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
