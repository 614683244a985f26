"""The RE2 patterns of both tokenizers: the one in a graph, and the one in Python."""

# Marks both ends of a token. The text has none, since control characters become spaces.
MARK = "\x01"
# Stands for "&" while a text is split whose escapes are not to be read.
PLAIN_AMPERSAND = "\x02"
BLANK = r"[\p{Z}\x00-\x09\x0b-\x1f\x7f-\x9f\x{200B}\x{FEFF}]"
_LETTER = r"(?:[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}]|[\pN\pM_\x{AD}\x{200C}])"
_STEM = rf"(?:\d+(?:[,:]\d+)+|{_LETTER})+"
# Text from the web often keeps the escapes of HTML.
_ESCAPED_APOSTROPHE = "&(?:apos|#0?39|#x27);"
_APOSTROPHE = rf"(?:['\x{{2019}}]|{_ESCAPED_APOSTROPHE})"
_PICTURE = r"\p{So}[\pM\x{1F3FB}-\x{1F3FF}\x{E0020}-\x{E007F}]*"
_TITLES = "Mrs?|Ms|Dr|Prof|Gen|Sen|Rep|Gov|Rev|Lt|Col|Capt|Sgt|St|Mt|Ft|Jr|Sr|Inc|Co|Corp|Ltd|Bros"
_MONTHS = "Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
# At each place, the first of these that matches is the token.
TOKEN = "|".join(
    [
        r"https?://[^\s<>\"()]*[\w/]",
        rf"(?:[A-Za-z]\.){{2,}}\B|(?:{_TITLES}|{_MONTHS}|Ph\.D|vs|[A-HJ-Z])\.\B",
        rf"{_APOSTROPHE}(?i:s|m|d|ll|re|ve|em|\d0s)\b",
        rf"{_STEM}(?:(?:[-./+=*]|\\/|{_APOSTROPHE}){_STEM})*",
        r":-?[()]\B|;-?\)\B|:D\b|(?:<|&lt;)3\b",
        rf"&(?:amp|lt|gt|quot);|{_ESCAPED_APOSTROPHE}",
        r"\.{2,}|-{2,}|\*{2,}|={2,}|``|''",
        r"\p{Hiragana}+|[\p{Katakana}\x{30FC}]+",
        rf"[\x{{1F1E6}}-\x{{1F1FF}}]{{2}}|{_PICTURE}(?:\x{{200D}}{_PICTURE})*",
        r"\S\pM*",
    ]
)
SPLITS = [
    rf"(?i)([^\x01\s])({_APOSTROPHE}(?:s|m|d|ll|re|ve)\x01)",
    rf"(?i)([^\x01\s])(n{_APOSTROPHE}t\x01)",
    r"(?i)(\x01can)(not\x01)",
    r"(?i)(\x01[gw][oa]n)(na\x01)",
    r"(?i)(\x01got)(ta\x01)",
]
RESPELLINGS = [
    (
        r"[\x{AD}\x{FE0F}\x{1F3FB}-\x{1F3FF}]*([^\x{AD}\x{FE0F}\x{1F3FB}-\x{1F3FF}])[\x{AD}\x{FE0F}\x{1F3FB}-\x{1F3FF}]*",
        r"\1",
    ),
    (_APOSTROPHE, "'"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&amp;", "&"),
    (r"\x{2018}", "`"),
    (r"^(?:\x{2026}|\.{2,})$", "..."),
    (r"^(?:[\x{2013}\x{2014}]|-{2,})$", "--"),
]
DOUBLE_QUOTE = r"[\"\x{201C}-\x{201E}]|&quot;"
STOP = r"[.!?\x{3002}\x{FF01}\x{FF1F}\x{61F}\x{964}]"
OPENER = r"\p{Ps}|--"
CLOSING_MARK = r"''|['\p{Pe}\p{Pf}]"
CLOSER = rf"{CLOSING_MARK}|\p{{So}}.*|[:;]-?[()D]"
LOWER_CASE = r"\p{Ll}.*"
PAUSE = "[,;:]"
