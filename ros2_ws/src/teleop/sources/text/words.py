"""A prompt as plain clauses: lower case, verbs in their base form, numbers in digits."""

import re

_UNITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_NUMBERS = {word: n for n, word in enumerate(_UNITS + _TEENS)} | {word: 20 + 10 * n for n, word in enumerate(_TENS)}
_DIGIT, _TEN = "|".join(_UNITS[1:]), "|".join(_TENS)
_BELOW_100 = rf"(?:{_TEN})(?: (?:{_DIGIT}))?|{'|'.join(_TEENS + _UNITS)}"
_SPELT = re.compile(rf"\b(?:(?:(?:a|{_DIGIT}) )?hundred(?: (?:and )?(?:{_BELOW_100}))?|{_BELOW_100})\b")
_VERBS = """
advance applaud balance bend bow clap come crouch do drop duck extend face flex get give go greet hold jab keep kick
lean lift look lower make march move pace pause perform pivot point proceed punch put raise reach relax rest retreat
reverse rise rock rotate salute shake shuffle sidestep slide spin spread squat stand stay step stop straighten strafe
stretch stride stroll sway take throw travel turn twirl twist wait walk wave
"""
_BASE = {
    form: verb
    for verb in _VERBS.split()
    for stem in (verb, verb.removesuffix("e"), verb + verb[-1])
    for form in (verb + "s", verb + "es", stem + "ed", stem + "ing")
} | {"took": "take", "stood": "stand", "went": "go", "bent": "bend"}
_SPELLINGS = (
    (r"(?<=\w)-(?=[a-z])", " "),
    (r"(?<=\d)(?=[a-z°])|(?<=\bx)(?=\d)", " "),
    (r"°", "degrees"),
    (r"\b(forward|backward|sideway|leftward|rightward|upward|outward|downward)s\b", r"\1"),
    (r"\b(his|her|their|its)\b", "your"),
    (r"\b(him|her|it)self\b|\bthemselves\b", "yourself"),
    (r"\breally\b", "very"),
    (r"\bwhilst\b", "while"),
    (r"\b(counter|anti) ?clockwise\b", "anticlockwise"),
    (r"\bside step", "sidestep"),
)
ARMS_HELD = "(?:arm|hand)s? (?:up|out|forward|raise|overhead|above|in the air)"
# These hold a word that would otherwise end a clause, or are a number.
_IDIOMS = (
    (r"\b(\d+) and a half\b", r"\1.5"),
    (r"\b(a|\d+) (\w+) and a half\b", lambda match: f"{match[1].replace('a', '1')}.5 {match[2]}"),
    (r"\b(\d+) point (\d)\b", r"\1.\2"),
    (r"\bhalf ?way a?round\b", "around"),
    (r"\b(a )?half( an?)?\b", "0.5"),
    (r"\b(a |1 )?quarter( of)?( an?)?\b", "0.25"),
    (r"\ba couple( of)?\b", "2"),
    (r"\b(a few|several|some(?= (?:step|squat|kick|punch|arm circles)))\b", "3"),
    (r"\bonce\b(?! more)", "1 times"),
    (r"\btwice\b", "2 times"),
    (r"\bthrice\b", "3 times"),
    (r"\bback and forth\b", "forward and back"),
    (r"\b(from )?side to side\b|\b(to )?both (ways|sides)\b", "left and right"),
    (r"\b(left and right|right and left) (arm|hand)s\b", r"both \2s"),
    (r",? and (hold|stay)( it| there| that| down| the pose| the position)? for\b", " for"),
    (r"\btake a (left|right)\b(?= *(?:[,.;]|and|then|$))", r"turn \1"),
    (r"\breach for the sky\b", "reach up with both arms"),
    (r"\b(a round of )?applause\b", "clap"),
    (r"\b(up and down|down and up)\b", "up_down"),
    (r"\braise and lower ((?:your|both|the) (?:left |right )?(?:arm|hand)s?)", r"raise \1 up_down"),
    (r"\bas high as (you can|possible)\b", "up"),
    (r"\bup up\b", "up"),
    (r"\bwith each (arm|hand|leg|foot)\b", r"with the left \1 and right"),
    (r"\b(get|go|drop|lower yourself)( down)? into (?:an? )?(deep |low |)(squat|crouch)", r"\3crouch"),
    (r"\bkeep (?=walk|march|wave|clap)", ""),
    (r"\bdo nothing\b", "wait"),
    (r"\band ((?:(?!and |then )[\w ])+?) (at the same time|simultaneously)\b", r"while \1"),
    # "While waving and clapping" may be one thing or two in a row. Joined, no verb takes it.
    (rf"((?:(?<!\ba )\bwhile|\bwith [\w ]*{ARMS_HELD})\b(?:[\w ]|\.\d)*?) and (?!then\b)", r"\1 and_"),
)
_LIST_NUMBER = re.compile(r"(?:^|(?<=\s))(\d+)[.)]\s")
_BREAK = re.compile(r"[,;\n!?&]|\.(?!\d)|->|\b(?:and|then|after that|afterwards?|followed by|next|finally|lastly)\b")
_OPENING = re.compile(
    r"^(?:(?:please|thanks|thank you|now|first|also|just|hey|ok|okay|robot|g1|let's|i want you to|"
    r"(?:can|could|would|will) you|i'd like you to|(?:make|have) the robot|"
    r"(?:a|the) (?:person|man|woman|robot|figure)(?: is)?|(?:someone|he|she)(?: is)?)\b ?)+"
)
_NEGATION = re.compile(r"\b(?:no|not|never|without|cannot|dont|avoid|except|instead|unless|neither|nor)\b|n't\b")


def plain(prompt: str) -> str:
    text = re.sub(r"[^\S\n]+", " ", prompt.casefold().replace("’", "'")).strip('"“” \n')
    text = _unnumbered(text)
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"[a-z]+", lambda word: _BASE.get(word[0], word[0]), _SPELT.sub(_in_digits, text))
    for pattern, idiom in _IDIOMS:
        text = re.sub(pattern, idiom, text)
    return text


def clauses(prompt: str) -> list[str]:
    """In the order in which they are to be done."""
    parts = (_OPENING.sub("", part.strip()) for part in _BREAK.split(plain(prompt)))
    return [part for part in parts if part]


def negation(prompt: str) -> str:
    """The word that turns it round, if there is one."""
    found = _NEGATION.search(plain(prompt))
    return found[0].replace("n't", "not") if found else ""


def _unnumbered(text: str) -> str:
    """A list, as in "1. walk 2. wave", counts up from its very start."""
    numbers = _LIST_NUMBER.findall(text)
    is_list = _LIST_NUMBER.match(text) and numbers == [str(n + 1) for n in range(len(numbers))]
    return _LIST_NUMBER.sub(", ", text) if is_list else text


def _in_digits(spelt: re.Match[str]) -> str:
    total = 0
    for word in spelt[0].split():
        total = max(total, 1) * 100 if word == "hundred" else total + _NUMBERS.get(word, 0)
    return str(total)
