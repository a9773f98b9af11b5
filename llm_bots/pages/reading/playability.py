"""Tells a page that merely has some script from one that only a script can play."""

import re

from selectolax.lexbor import LexborHTMLParser

from llm_bots.pages import mechanics
from llm_bots.pages.reading.controls import Controls
from llm_bots.pages.reading.nodes import ancestors, attribute, classes
from llm_bots.screen import Screen
from llm_bots.transport import ServedPage

_SUBMITS = re.compile(r"\.(submit|requestSubmit)\s*\(")
_STAYS_OR_LEAVES = re.compile(r"clipboard|execCommand|print\s*\(|window\.open|location\b")
_SCRIPTED = '[onclick], :is(button, input)[type="button"]:not([data-bs-toggle], [data-bs-dismiss])'

# oTree's message, in each of its languages, when some field is wrong and the app has nothing to add.
_FIX_THE_ERRORS = frozenset(
    {
        "Please fix the errors.",
        "Bitte korrigieren Sie die Fehler.",
        "Corrigeer de fouten in het formulier.",
        "Korjaa virheet.",
        "Kérjük, javítsa ki az oldalon lévő hibákat.",
        "Lütfen formdaki hataları düzeltin.",
        "Opravte prosím chyby ve formuláři.",
        "Perbaiki kesalahan tersebut.",
        "Por favor corrija los errores.",
        "Por favor, verifique os erros.",
        "Proszę poprawić błędy.",
        "S'il vous plaît, veuillez corriger les erreurs.",
        "Si prega di correggere gli errori.",
        "Vennligst rett feil i skjemaet.",
        "Пожалуйста внесите исправления в поля формы.",
        "נא לתקן את השגיאות",
        "الرجاء تصحيح الأخطاء في النموذج",
        "कृपया त्रुटियों को ठीक करें।",
        "誤りを訂正してください",
        "请修复错误。",
        "입력 양식의 내용이 잘못되었습니다. 바로잡아주세요.",
    }
)


def _own_script(page: ServedPage) -> str:
    """The app's scripts and handlers without oTree's."""
    tree = LexborHTMLParser(page.html)
    scripts = [node.text() for node in tree.css("script:not([src])")]
    handlers = [attribute(node, name) for name in ("onclick", "onchange") for node in tree.css(f"[{name}]")]
    of_otree = ("var js_vars = ", "var remainingTimeoutSeconds = ")
    return "\n".join([*(code for code in scripts if not any(mark in code for mark in of_otree)), *handlers])


def can_submit(page: ServedPage, controls: Controls, screen: Screen) -> bool:
    # A script often holds back Next for some seconds, or until a box is ticked. On a timed page it is
    # more likely there to make people wait, and on a live page the server decides when it appears.
    timed = mechanics.seconds_left(page) is not None
    held_back = any(not attribute(node, "name") for node in controls.locked_submits) and not timed
    if controls.submits or (held_back and not mechanics.is_live(page)):
        return True
    return timed and bool(screen.questions)  # the timer posts what a person has filled in


def why_unplayable(
    page: ServedPage, tree: LexborHTMLParser, controls: Controls, screen: Screen
) -> str | None:
    if tree.css_first("#_trials-submit-form"):
        return "it runs trials in the browser"
    if not controls.submits and mechanics.is_live(page):
        return "it is a live page, and only its script can leave it"
    unfilled = controls.unfilled()
    needed = [node for node in unfilled if "required" in node.attrs]
    if not needed and _refused_for_unseen_field(controls, screen):
        needed = unfilled
    if needed:
        names = ", ".join(dict.fromkeys(attribute(node, "name") for node in needed))
        return f"it needs a value in a field that only a script or an upload can fill ({names})"
    if _script_takes_the_decision(controls):
        return "a script turns clicks or typing into the value of a hidden field"
    if not can_submit(page, controls, screen) and _script_leads_on(page, tree, controls):
        return "it has no submit button, and only its script can leave it"
    return None


def _refused_for_unseen_field(controls: Controls, screen: Screen) -> bool:
    """Some field is wrong, yet none of those on the screen, each of which would say so."""
    if screen.error not in _FIX_THE_ERRORS or any(question.error for question in screen.questions):
        return False
    return all(
        group.kind in ("submit", "checkbox")
        or any("_formfield" in classes(up) for up in ancestors(group.first))
        for group in controls.groups
    )


def _script_takes_the_decision(controls: Controls) -> bool:
    if controls.groups or not controls.out_of_reach:
        return False
    return bool(controls.unnamed) or len({attribute(node, "onclick") for node in controls.submits} - {""}) > 1


def _script_leads_on(page: ServedPage, tree: LexborHTMLParser, controls: Controls) -> bool:
    if controls.groups or any(attribute(node, "name") for node in controls.locked_submits):
        return True
    script = _own_script(page)
    # A last page may well have a button that copies a completion code, prints, or goes to another site.
    has_buttons = tree.css_first(_SCRIPTED) is not None and not _STAYS_OR_LEAVES.search(script)
    return has_buttons or bool(_SUBMITS.search(script))
