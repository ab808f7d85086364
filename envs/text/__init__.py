"""Both games as text for language models: the prompt of a view, the move in a reply, and an environment of the two."""

from peaktower.envs.text.env import TextEnv
from peaktower.envs.text.prompts import position_text, prompt
from peaktower.envs.text.replies import parse_reply

__all__ = ["TextEnv", "parse_reply", "position_text", "prompt"]
