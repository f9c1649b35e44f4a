"""Prints an OTLP export request as JSON, as OpenTelemetry's own definitions read it.

Usage: decode.py logs|traces < REQUEST. Fails if the request has a field that they do not know.
"""

import sys

from google.protobuf.json_format import MessageToJson  # type: ignore
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest  # type: ignore
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest  # type: ignore


def main() -> None:
    message = {"logs": ExportLogsServiceRequest, "traces": ExportTraceServiceRequest}[sys.argv[1]]
    request = message.FromString(sys.stdin.buffer.read())
    size = request.ByteSize()
    request.DiscardUnknownFields()
    if request.ByteSize() != size:
        sys.exit("the request has unknown fields")
    print(MessageToJson(request))


if __name__ == "__main__":
    main()
