"""Older names, until their callers ask the records."""

from sweep.dialects import CLIENT_DIALECTS as CLIENT_DIALECTS
from sweep.dialects import WIRE_DIALECTS as WIRE_DIALECTS

ANTHROPIC, CHAT, RESPONSES, GEMINI, OLLAMA, NEUTRAL = CLIENT_DIALECTS
