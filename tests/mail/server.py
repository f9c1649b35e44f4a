"""An aiosmtpd server on loopback. It prints its address, and then each sign-in and mail as JSON.

With --starttls, it takes server.pem and server.key from the current folder.
"""

import argparse
import asyncio
import json
import logging
import ssl
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult  # type: ignore[import-not-found]


class Printer:
    async def handle_DATA(self, _server: Any, session: Any, _envelope: Any) -> str:  # noqa: N802
        print(json.dumps({"greeting": session.host_name, "tls": session.ssl is not None}), flush=True)
        return "250 OK"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starttls", action="store_true")
    parser.add_argument("--password", help="with which senders must sign in")
    args = parser.parse_args()

    context = None
    if args.starttls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("server.pem", "server.key")

    def check(_server: Any, session: Any, _envelope: Any, _mechanism: str, given: Any) -> Any:
        is_right = given.password.decode() == args.password
        print(json.dumps({"sign_in": is_right, "tls": session.ssl is not None}), flush=True)
        return AuthResult(success=is_right, handled=False)

    # It would take a password in the clear, so that a client which sends one is found out.
    def session() -> Any:
        return SMTP(Printer(), hostname="localhost", tls_context=context, authenticator=check, auth_required=bool(args.password), auth_require_tls=False)

    logging.disable()
    server = await asyncio.get_running_loop().create_server(session, "127.0.0.1", 0)
    print(f"127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


asyncio.run(main())
