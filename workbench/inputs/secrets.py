"""How a secret is known: by the name that it stands under, or by the look of its text."""

import re
from functools import lru_cache

_KEYS = "(?:access|account|admin|api|auth|client|encryption|licen[cs]e|master|private|secret|shared|signing|user)"
_WORD = rf"pass(?:w(?:or)?d|phrase)|secret|token|credentials?|authorization|{_KEYS}[-_. ]?key(?:data)?"
_SHORT_WORD = r"(?<![a-z])(?:pass|pwd)"

_NAME = re.compile(rf"(?:{_WORD}|{_SHORT_WORD})$|passw(?:or)?d(?![-_.]?(?:name|ref|file|path))", re.IGNORECASE)
_TEXT = re.compile(
    rf"""
      :// [^/?\#\s@]{{1,512}} @                                   # a URL with a user, whose name may be a token
    | [\w.-] [:/] [^\s@:]{{1,512}} (?<!/) @ (?!sha\d) [\w\[(/]    # user:password@host, as database drivers have it
    | (?: {_WORD} | {_SHORT_WORD} ) \\? ["']? \s{{0,8}} [:=>]
    | (?<!\w) -- [\w-]{{0,32}} (?: password | secret | token | key ) \s
    | [?&] (?: auth | code | key | sig | [\w-]{{0,32}} signature ) =
    | (?<!\w) (?: Bearer | Basic ) \s [\w+/.=-]{{12}}
    | PRIVATE \s KEY
    | (?<!\w) eyJ [\w-]{{8,2048}} \. eyJ                          # a JSON web token
    | :// hooks \. | :// [^\s]{{1,256}} /webhook\w{{0,2}}/        # whoever knows such a URL may post to it
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NAMED_IN_JSON = re.compile(r'name\\?"?\s{0,8}:\s{0,8}\\?"?([\w.-]{1,128})')


@lru_cache(maxsize=4096)
def names_secret(name: str) -> bool:
    """
    >>> [names_secret(each) for each in ("dbPassword", "example.com/api-key", "secretName", "bypass")]
    [True, True, False, False]
    """
    return bool(_NAME.search(name))


@lru_cache(maxsize=4096)
def holds_secret(text: str) -> bool:
    """
    >>> [holds_secret(each) for each in ("postgres://app:x@db/app", '{"password": "x"}', "s3://bucket/data")]
    [True, True, False]
    """
    return bool(_TEXT.search(text)) or any(map(names_secret, _NAMED_IN_JSON.findall(text)))
