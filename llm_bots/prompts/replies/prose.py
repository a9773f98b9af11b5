"""Reads a decision from words. Naming an option is not choosing it, so only three things count.

1. A value that opens with the answer: "Green, because ...".
2. A reply that opens or ends with the answer, set apart from the rest: "Green - it is safe".
3. A commitment: "I will choose Green", "My answer is 5", or LaTeX's box, which `simplify` writes as ⟦5⟧.

A negation, a condition, an alternative or a retraction next to any of these spoils it. The phrases are
English; in other languages, whole labels and plain numbers are read.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from llm_bots.prompts.replies.mentions import Mention, Vocabulary, simplify
from llm_bots.prompts.replies.problems import BadValue, Problem

NEAR = 400  # characters around an answer that can qualify it
LONGEST_LINE = 5000  # characters, of a line beside an answer that stands alone
MAX_CANDIDATES = 100  # places in one text that look like the answer; weighing each reads the text again

_Candidate = TypeVar("_Candidate")

_NOUNS = "option|project|rule|choice|decision|action|answer|number|value|amount|strategy|player|alternative"
_UNITS = "euros?|dollars?|points?|tokens?|coins?|eur|usd"
_VERBS = "choos(?:e|ing)|pick(?:ing)?|select(?:ing)?|prefer|vot(?:e|ing)|stat(?:e|ing)|opt(?:ing)?|answer|say"
_VERBS += "|guess|play(?:ing)?|(?:go|going|stick|sticking|stay|staying) (?:with|for|to)"
_HELPERS = r"will|would|shall|should|must|am|have|(?:going|decided?|like|want|intend|choose|continue) to"
_HELPERS += (
    "|still|again|once|now|also|therefore|thus|rather|hereby|definitely|strategically|simply|ultimately"
)
_SPEAKER = re.compile(rf"\bi(?:'ll|'d|'m|'ve)? (?:(?:{_HELPERS}) )*")
_VERB = re.compile(rf"(?:{_VERBS})\b")
_STATEMENT = re.compile(
    r"\b(?:my|the) (?:final )?(?:answer|choice|decision) (?:is|will be|would be)\b"
    r"|\bmy (?:final )?(?:vote|pick|guess|bid|offer|(?:stated|chosen|reported) \w+) (?:is|will be|would be)\b"
    r"|⟦"
)
_FILLER = re.compile(
    rf"[ :=•\[(⟦]+|<(?=[^<>]*>)|(?:an? \w+ of|(?:{_NOUNS}) \d(?= ?[(=:])|the|to|for|on|{_NOUNS}|{_VERBS})\b"
)
_SENTENCE_START = re.compile(r"(?:^|(?<=[.!?]) )(?:[#>•]+ ?|- (?!\d))?", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!;](?!\w)|\n")
_BECAUSE = r"because|since|as|so|which|given|due|in order|to|hoping|that"
_REASON = re.compile(rf"\b(?!as long as)(?<!long )(?:{_BECAUSE})\b|(?<=\D)[-–—] (?!\d)|: ")
_CONTRAST = re.compile(
    r"\b(?:over|rather than|instead of|(?:out )?of (?:my|the)|out of)\b|(?:,|\band) not (?=\w)"
)
_NEGATION = r"not|never|neither|nor|cannot|\w+n't|nicht"
_CONDITION = (
    r"if|unless|whether|suppose|assuming|either|maybe|perhaps|normally|usually|otherwise|when|whenever"
    r"|provided|as long as"
)
_ELSEWHEN = r"(?:next|last|previous|later|future) (?:rounds?|time)|later|previously"
_SPOILS_BEFORE = re.compile(rf"\b(?:{_CONDITION}|{_ELSEWHEN}|although|while|expects?|thinks|believes)\b")
_DENIED = re.compile(rf"\b(?:{_NEGATION}|doubt)\b[^,:]*$")
_DEGREE = "more|less|little|bit|nothing|slightly|somewhat|partly"
_SPOILS_AFTER = re.compile(rf"\b(?:{_NEGATION}|{_CONDITION}|{_ELSEWHEN}|{_DEGREE}|or|oder|but)\b|[?/^]")
_SCALE = re.compile(
    r"%|\b(?:percent|cents?|k|hundred|thousand|million|billion|half|thirds?|quarters?|times)\b"
)
_DISCUSSED = re.compile(r"(?:\w+ )?(?:is|are|was|would|could|might|means|gives|pays|seems|has|leads)\b")
_STANDS_ALONE = re.compile(
    rf"(?: ?\([^()\n]{{0,{NEAR}}}\)| (?:{_NOUNS}|{_UNITS})\b| ?[€$£%\])>]){{0,8}}"
    r"(?:$|\n|[.!](?!\w)|: | ?[-–—] |,? (?:because|since)\b)"
)
_DESCRIBED = re.compile(r":| [-–—] ")
_CONCLUDES = re.compile(r"\W*+$|,? (?:because|since)\b")
_ENDS_PHRASE = re.compile(rf"$|\n| ?[^\w ]| (?:{_BECAUSE}|over|rather|instead|again|this|for|on|and)\b")
_EVERYDAY_WORDS = {"a", "i", "no", "one", "in", "on", "to", "go", "all", "none"}
_RETRACTION = re.compile(
    r"\b(?:actually|wait|second thoughts?|change[d]? my mind|correction|i mean|instead(?! of))\b"
)
_OBJECTION = re.compile(r"\b(?:but|however|yet)\b")


def opening_answer(value: str, vocabulary: Vocabulary) -> str:
    """The answer in a value that was given as the answer, such as "'Project Green' (the safe one)"."""
    text = simplify(value)
    first = _after_fillers(text, 0, vocabulary)
    mentions = [*([first] if first else []), *(m for _, m in _few(_commitments(text, vocabulary)))]
    if not mentions:
        named = {mention.value for mention in vocabulary.within(text)}
        unknown: Problem = "not_an_option" if vocabulary.question.kind == "choice" else "not_a_number"
        raise BadValue("ambiguous" if named else unknown)
    if not all(_is_firm(text, mention, vocabulary) for mention in mentions):
        raise BadValue("ambiguous")
    if first and _DISCUSSED.match(text[first.end :].lstrip()):
        raise BadValue("ambiguous")
    return _agreed(mentions, text, vocabulary)


def stated_answer(prose: str, vocabulary: Vocabulary) -> str | None:
    """The answer that free text commits to, or None if it commits to none."""
    text = simplify(prose)
    commitments = _few(_commitments(text, vocabulary))
    chosen = [mention for start, mention in commitments if _is_unconditional(text, start)]
    openers = _few(_sentence_openers(text, vocabulary))
    chosen += [mention for mention in openers if _is_verdict(text, mention, vocabulary)]
    if not any(_is_firm(text, mention, vocabulary) for mention in chosen):
        return None
    # An answer that is hedged cannot be taken, but it still casts doubt on a different one.
    return _agreed(chosen, text, vocabulary)


def _few(candidates: Iterator[_Candidate]) -> list[_Candidate]:
    found = list(islice(candidates, MAX_CANDIDATES + 1))
    if len(found) > MAX_CANDIDATES:
        raise BadValue("ambiguous")
    return found


def _is_verdict(text: str, opener: Mention, vocabulary: Vocabulary) -> bool:
    """A reply's first or last word is its answer. "Green: pays 5" above "Blue: pays 3" only lists options."""
    if _after_fillers(text, len(text) - len(text.lstrip("#>•- ")), vocabulary) != opener:
        line_above = text[: opener.start].rpartition("\n")[0].rpartition("\n")[2]
        return bool(_CONCLUDES.match(text, opener.end)) and not _is_other_item(line_above, opener, vocabulary)
    remark, _, below = text[opener.end :].partition("\n")
    if _DESCRIBED.search(remark):
        listed = [mention.value for mention in _sentence_openers(remark, vocabulary)]
        return set(listed) <= {opener.value} and not _names_another(below, opener, vocabulary)
    return not _is_other_item(below.partition("\n")[0], opener, vocabulary)


def _is_other_item(line: str, opener: Mention, vocabulary: Vocabulary) -> bool:
    """Whether the line holds nothing but another answer, as the next line of a list would."""
    if len(line) > LONGEST_LINE:
        raise BadValue("ambiguous")
    items = _sentence_openers(line, vocabulary)
    return any(item.value != opener.value and _CONCLUDES.match(line, item.end) for item in items)


def _agreed(mentions: list[Mention], text: str, vocabulary: Vocabulary) -> str:
    if len({(mention.value, mention.problem) for mention in mentions}) > 1:
        raise BadValue("ambiguous")
    last = max(mentions, key=lambda mention: mention.end)
    if last.problem:
        raise BadValue(last.problem)
    after = text[last.end :]
    # Reasons are full of other numbers, so "however" beside one of them is no change of mind.
    turns = _RETRACTION.search(after) or (not vocabulary.is_numeric and _OBJECTION.search(after))
    if turns and _names_another(after[turns.start() :], last, vocabulary):
        raise BadValue("ambiguous")
    return last.value


def _after_fillers(text: str, position: int, vocabulary: Vocabulary) -> Mention | None:
    """The answer at `position`, past words that say nothing: "the project", "to state a value of"."""
    for _ in range(16):
        mention, filler = vocabulary.at(text, position), _FILLER.match(text, position)
        if mention and (
            text[mention.start : mention.end] not in _EVERYDAY_WORDS or _ENDS_PHRASE.match(text, mention.end)
        ):
            return mention
        if not filler:
            break
        position = filler.end()
    return None


def _sentence_openers(text: str, vocabulary: Vocabulary) -> Iterator[Mention]:
    for start in _SENTENCE_START.finditer(text):
        mention = _after_fillers(text, start.end(), vocabulary)
        if not mention or not _STANDS_ALONE.match(text, mention.end):
            continue
        is_list_item = re.fullmatch(r"(?:\d+|[a-z])[.):] \S", text[mention.start : mention.end + 3])
        if not is_list_item:
            yield mention


def _commitments(text: str, vocabulary: Vocabulary) -> Iterator[tuple[int, Mention]]:
    """Each with the position at which its phrase starts."""
    # "I give 30" answers "How much do you give?", but not "How much do you keep?".
    asked = re.split(r"[.!] ", vocabulary.asked)[-1]
    own_verbs = set(re.findall(r"\b(?:you|your|to) (\w+)", asked)) - {"have", "are", "get", "want", "like"}
    for speaker in _SPEAKER.finditer(text):
        position = speaker.end()
        word = re.match(r"\w*", text[position : position + 40])
        mention = None if vocabulary.is_numeric else vocabulary.at(text, position)  # "I accept"
        if verb := _VERB.match(text, position):
            mention = _after_fillers(text, verb.end(), vocabulary) or mention
        elif word and word[0] in own_verbs:
            mention = mention or _after_fillers(text, position + word.end(), vocabulary)
        if mention:
            yield speaker.start(), mention
    for statement in _STATEMENT.finditer(text):
        if mention := _after_fillers(text, statement.end(), vocabulary):
            yield statement.start(), mention


def _is_unconditional(text: str, start: int) -> bool:
    before = _SENTENCE_END.split(text[max(start - NEAR, 0) : start])[-1]
    return not (
        _SPOILS_BEFORE.search(before) or _DENIED.search(before) or re.search(r"\b(should|would|do) $", before)
    )


def _is_firm(text: str, mention: Mention, vocabulary: Vocabulary) -> bool:
    """Whether the rest of its sentence leaves the answer standing."""
    rest = _SENTENCE_END.split(text[mention.end : mention.end + NEAR], maxsplit=1)[0]
    if not rest:
        return True
    if rest.startswith(": ") and vocabulary.exactly(rest[2:]) not in (None, mention.value):
        return False  # "1: Player 2"
    claim = _CONTRAST.split(_REASON.split(rest, maxsplit=1)[0], maxsplit=1)[0]
    objection = _OBJECTION.split(rest, maxsplit=1)[1:]
    if _SPOILS_AFTER.search(claim) or any(
        _names_another(part, mention, vocabulary) for part in [claim, *objection]
    ):
        return False
    if not vocabulary.is_numeric:
        return vocabulary.words_of_others(mention.value).isdisjoint(re.findall(r"^\W+(\w\w+)", claim))
    runs_on = re.match(r" ?(?:to|[-–—:']) ?\W?\d|[-+](?! ?\w)", rest)  # 5 to 10, 1'234, 5+
    return not runs_on and set(_scales(claim)) <= set(_scales(vocabulary.page))


def _scales(text: str) -> list[str]:
    return _SCALE.findall(re.sub(r"percent\w*|prozent", "%", text))


def _names_another(text: str, mention: Mention, vocabulary: Vocabulary) -> bool:
    return any(
        other.value != mention.value
        and (text[other.start : other.end] not in _EVERYDAY_WORDS or _ENDS_PHRASE.match(text, other.end))
        for other in vocabulary.within(text)
    )
