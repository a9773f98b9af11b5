"""Whether a page can be left, as far as its HTML tells."""

import re

from llm_bots.pages.reading.controls import Controls
from llm_bots.pages.reading.nodes import ancestors, attribute, classes
from llm_bots.pages.signs import LIVE, SCRIPT, Sign
from llm_bots.screen import Screen

_BUTTON_OR_SUBMIT = re.compile(r"<button|type=.?(submit|button)|submit\(", re.IGNORECASE)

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


def script_may_lead_on(html: str, signs: list[Sign]) -> bool:
    return SCRIPT in signs and (LIVE in signs or bool(_BUTTON_OR_SUBMIT.search(html)))


def why_unplayable(controls: Controls, screen: Screen) -> str | None:
    unfilled = controls.unfilled()
    needed = [node for node in unfilled if "required" in node.attrs]
    if not needed and _refused_for_unseen_field(controls, screen):
        needed = unfilled
    if needed:
        names = ", ".join(dict.fromkeys(attribute(node, "name") for node in needed))
        return f"it needs a value in a field that nobody can fill ({names})"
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
