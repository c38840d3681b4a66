"""A loopback Chat Completions API that replies from the same scripts as the Claude stand-in.

    with serve([call("bash", command="ls"), say("Done.")], server=VLLM) as api:
        client = openai.OpenAI(base_url=api.url, api_key=api.api_key)

It answers as one of four servers, each with its own refusals and quirks. llama.cpp's were observed
on build 9222. The others follow OpenAI's SDK and public bug reports, and have not been compared
with the live servers. Only streaming is implemented.
"""

from standins.openai.app import StandIn, serve
from standins.openai.servers import LLAMA_CPP, OLLAMA, OPENAI, SERVERS, VLLM, Server

__all__ = ["LLAMA_CPP", "OLLAMA", "OPENAI", "SERVERS", "VLLM", "Server", "StandIn", "serve"]
