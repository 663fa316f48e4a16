"""`obedience-guard mcp`"""

from pathlib import Path
from typing import Annotated

import typer

from obedience_guard.core.errors import InputError


def mcp(
    command: Annotated[
        list[str],
        typer.Argument(help="After `--`: the server's command, or the URL of a streamable HTTP server."),
    ],
    policy: Annotated[
        str, typer.Option(help="A built-in name, a YAML file or module:attribute.")
    ] = "default",
    audit: Annotated[Path | None, typer.Option(help="Append each decision to this file.")] = None,
    header: Annotated[
        list[str] | None,
        typer.Option(help="'Name: value' for an HTTP server; repeatable. $NAME reads the environment."),
    ] = None,
) -> None:
    """Stand between an MCP client and a server, and hold the tool calls that the guard does not allow.

    Give this command to the client in place of the server's own. It serves over stdio.
    """
    import asyncio
    import logging
    import sys
    from contextlib import redirect_stdout

    from obedience_guard.guard.engine import Guard
    from obedience_guard.integrations.mcp.serve import is_url, serve
    from obedience_guard.runtime.audit import AuditLog
    from obedience_guard.runtime.guard_runtime import GuardRuntime

    if is_url(command) and len(command) > 1:
        raise InputError("a server's URL takes no arguments; options go before `--`")
    if header and not is_url(command):
        raise InputError("--header is for a server that is named by its URL")
    headers = dict(map(_header, header or ()))
    with redirect_stdout(sys.stderr):  # a policy's module may print, and standard output is the protocol's
        runtime = GuardRuntime(Guard.from_policy(policy), audit=[AuditLog(audit)] if audit else [])
    if runtime.guard.policy.remember_days is not None:
        raise InputError(f"{policy}: the gateway remembers for one connection, so remove remember_days")
    logging.basicConfig(format="obedience-guard: %(message)s")
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # the gateway says the same in a line, without keys
    asyncio.run(serve(runtime, command, headers))


def _header(text: str) -> tuple[str, str]:
    import os
    from string import Template

    name, colon, value = text.partition(":")
    if not colon or not name.strip():
        raise InputError("--header takes 'Name: value'")
    if missing := [found for found in Template(value).get_identifiers() if found not in os.environ]:
        raise InputError(f"--header {name.strip()}: the environment has no {missing[0]}")
    return name.strip(), Template(value).safe_substitute(os.environ).strip()
