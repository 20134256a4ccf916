"""How a secret is known: by the name that it stands under, or by the look of its text."""

import re
from functools import lru_cache

_KEYS = "(?:access|account|admin|api|app|auth|client|encryption|licen[cs]e|master|private|secret|shared|signing|user)"
_WORD = rf"""pass(?:w(?:or)?ds?|phrase) | (?<![a-z])(?:(?:require|ssh)?pass|pwd?)
    | secret | token | credentials? | authorization | {_KEYS} [-_.\ ]? key(?:data)?"""

_FLAGS = re.IGNORECASE | re.VERBOSE
_NAME = re.compile(rf"(?:{_WORD})$ | passw(?:or)?d (?![-_.]?(?:name|ref|file|path))", _FLAGS)
# A secret's name alone is harmless. In a command, a snippet of configuration or JSON, its value is likely to follow.
_MENTION, _SYNTAX = re.compile(rf"(?:{_WORD})(?![a-z])", _FLAGS), re.compile(r"""[\s=:"'>]""")
# Most texts of a dump are names, numbers and hashes, which this settles many times quicker than the search below.
_PLAIN = re.compile(r"(?!-|eyJ)[\w./-]*")
_LOOK = re.compile(
    r"""
      :// [^/?\#\s@]+ @                                # a URL with a user, whose name may be a token
    | : [^\s:@"]+ (?<!/) @ (?!sha\d)                   # user:password@host
    | %3A [^\s%]+ %40                                  # the same inside another URL
    | : \$ \w+ \$                                      # user:hash, as in htpasswd
    | (?: [?&] (?:auth|code|key|sig) | signature ) = | "auth" \s* :
    | (?<![^\s"']) (?: -u \s? [\w.@-]{1,64} : | -p [^\s-]{4} )  # curl -u user:password, mysql -ppassword
    | (?<!\w) (?: Bearer | Basic ) \s [\w+/.=-]{12}
    | (?<![\w-]) eyJ [\w-]{8,2048} \. eyJ              # a JSON web token
    | :// hooks \. | /webhook \w{0,2} /                # whoever knows such a URL may post to it
    """,
    _FLAGS,
)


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
    if _PLAIN.fullmatch(text):
        return False
    return bool(_LOOK.search(text) or (_SYNTAX.search(text) and _MENTION.search(text)))
