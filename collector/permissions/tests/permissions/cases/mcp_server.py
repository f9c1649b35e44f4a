"""An MCP server on standard input and output, whose tools do nothing."""

import json
import sys

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("look", "look_up", "send")]
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "idle", "version": "1"}},
    "tools/list": {"tools": TOOLS},
    "tools/call": {"content": [{"type": "text", "text": "Done."}]},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": RESULTS.get(request["method"], {})}), flush=True)
