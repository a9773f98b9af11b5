"""Notices a server that drops part of a long prompt and answers all the same, as Ollama does."""

import re

from llm_bots.journal import MessageIds, Prompt

_WORD = re.compile(r"[^\W\d_]{3}\s")  # its end, since a whole word would be tried from each of its letters
_SLACK = 16  # tokens; chat templates mark a transcript's end in different ways


class CutDetector:
    """For one seat. A word is at least one token, so a server that counts fewer has not read them all."""

    def __init__(self) -> None:
        self._messages: MessageIds = []
        self._words: dict[str, int] = {}
        self._other_tokens = 0  # those beyond one a word, which cannot shrink while the transcript only grows

    def was_cut(self, prompt: Prompt, input_tokens: int) -> bool:
        ids = [text_id for _, text_id in prompt.messages]
        self._words = {
            text_id: self._words.get(text_id) or len(_WORD.findall(message.text))
            for text_id, message in zip(ids, prompt.request.messages, strict=True)
        }
        other_tokens = input_tokens - sum(self._words[text_id] for text_id in ids)
        grew = prompt.messages[: len(self._messages)] == self._messages
        least = self._other_tokens if grew else 0
        if other_tokens < least - _SLACK:
            return True
        self._messages, self._other_tokens = prompt.messages, max(least, other_tokens)
        return False
