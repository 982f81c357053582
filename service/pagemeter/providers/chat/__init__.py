"""Vision models behind OpenAI's chat API: the operator's file, their profiles, and one client."""
