"""Reduces a query to the arithmetic that makes its values, so that it is judged like a calculation.

"SELECT name, round(price * 3, 2) FROM list WHERE price < 100" gives "x", "(x * 3)" and "x". A
column is "x". The parts that only choose or order rows are left out: they can invent no value.
"""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"--[^\n\r]*|/\*(?:(?!/\*).)*?\*/|'(?:[^']|'')*+'|\"(?:[^\"\n]|\"\")*+\""
    r"|(?P<cast>::\s*\w+(?:\s*\([\d\s,]*\))?)|\.?\d[\w.]*|e'|\w+|/\*|\|\||\S",
    re.DOTALL,
)
_NUMBER = re.compile(r"\d+(?:\.\d*)?|\.\d+")
_DATE_OR_FORMAT = re.compile(r"'(?:\d{4}-\d\d-\d\d(?:[ t][\d:]+)?|[^\d@]*\.\df[^\d@]*)'")
_LABEL = re.compile(r"'(?=.*\d)(?=.*[^\W\d_]{2})(?=.* )[\w ,.:()<>=+/–-]{1,60}'")
# A label can be used again by its alias. These could then make new numbers from its text.
_CHANGES_TEXT = re.compile(
    r"\|\||interval|(?:concat\w*|replace|printf|format|string_agg|group_concat|[lr]?trim|left|right"
    r"|substr\w*|split_part|regexp_extract|str[fp]time) \("
)
_OPERATORS = ("+", "-", "*", "/")
_CHOOSING = re.compile("where|having|qualify|on|using|when|group|order|limit|offset")
_GIVING = re.compile("select|from|join|then|else|union|intersect|except")
_OTHER_WORDS = re.compile(
    "as|distinct|all|with|and|or|not|in|is|between|like|ilike|over|within|filter|exclude|values|exists"
)
# Other functions can make a number out of nothing, as range(200) and ascii('_') do.
_OF_ALL_ARGUMENTS = re.compile(
    "coalesce|ifnull|greatest|least|concat|concat_ws|replace|printf|format|(?:try_)?cast"
)
_OF_FIRST_ARGUMENT = re.compile(
    "sum|avg|mean|median|mode|min|max|count|count_?if|round|floor|ceil|ceiling|trunc|abs|nullif"
    r"|first|last|(?:any|first|last)_value|arg_?m(?:in|ax)|m(?:in|ax)_by|lag|lead|quantile\w*"
    "|row_number|(?:dense_)?rank|list|string_agg|group_concat|lower|upper|[lr]?trim|left|right"
    r"|substr|substring|split_part|regexp_extract|date_?\w+|strftime|strptime|extract|year|quarter"
    "|month|monthname|week|day|dayname"
)
_TYPES = ("decimal", "numeric", "varchar")
_DEEPEST = 30


def _tokens(sql: str) -> list[str]:
    found = (each[0] for each in _TOKEN.finditer(sql.lower()) if not each["cast"])
    return [each for each in found if not re.match(r"--|/\*.", each, re.DOTALL)]


def _label_positions(sql: str, tokens: list[str]) -> Iterator[int]:
    depth = 0
    if _CHANGES_TEXT.search(f"{' '.join(tokens)} {sql.lower()}"):
        return
    for position, (before, token, after) in enumerate(
        zip(["", *tokens], tokens, [*tokens[1:], ","], strict=False)
    ):
        depth += (token == "(") - (token == ")")
        stands_alone = before in ("select", ",", "then", "else") and re.match(r'[,"\w]', after)
        if depth == 0 and stands_alone and _LABEL.fullmatch(token):
            yield position


def labels(sql: str) -> list[str]:
    """Returns the texts that a query puts into its result unchanged, such as 'Bought in 2024'."""
    tokens = _tokens(sql)
    return [tokens[each][1:-1] for each in _label_positions(sql, tokens)]


def expressions(sql: str) -> list[str]:
    """Returns the arithmetic of a query, in Python's syntax. "?" is a part that may invent.

    Its `labels` are left out.
    """
    tokens = _tokens(sql)
    for position in list(_label_positions(sql, tokens)):
        tokens[position] = "''"
    # After one of these, the engine may see a string or a comment where this reader does not.
    if any(each in ("$", '"', "'", "/*", "e'") for each in tokens):
        return ["?"]
    return _group(iter(tokens), 0)


def _group(tokens: Iterator[str], depth: int, function: str = "") -> list[str]:
    """Reads up to the closing bracket, and returns the expressions that give values."""
    if depth > _DEEPEST:
        return ["?"]
    found = [""]
    is_giving = True
    previous = clause = ""
    for token in tokens:
        if _is_keyword_as_name(token, previous):
            token = "x"
        elif (previous, token) in (("distinct", "on"), ("within", "group")):
            token = "over"  # Like "over", these only put brackets among the values.
        if token in (")", "end"):
            break
        piece = ""
        if token in ("(", "case"):
            is_call = token == "(" and _is_name(previous)
            piece = _bracket(tokens, depth + 1, previous if is_call else "")
            if is_call and is_giving:
                found[-1] = found[-1].removesuffix(" x")
        elif _GIVING.fullmatch(token) or _CHOOSING.fullmatch(token):
            is_giving, clause = bool(_GIVING.fullmatch(token)), token
        elif token == "," and clause in ("on", "using"):  # Another table follows.
            is_giving = True
        elif token == "," and _OF_FIRST_ARGUMENT.fullmatch(function):
            is_giving = False
        elif token == ".":  # The table's name before a column.
            found[-1] = found[-1].removesuffix(" x") if is_giving else found[-1]
            previous = token
            continue
        else:
            piece = _piece(token, previous, found[-1])
        previous = token if token != "case" else ")"
        # Two operands in a row are two expressions, as a value and its alias are.
        is_waiting = not found[-1] or found[-1].endswith(_OPERATORS)
        if not (is_giving and piece and (is_waiting or piece in _OPERATORS)):
            found.append("")
        if is_giving and piece:
            found[-1] += f" {piece}"
    return [each.strip() for each in found if each]


def _is_keyword_as_name(token: str, previous: str) -> bool:
    """Tells whether a word that usually ends the values does not, as in "t.limit"."""
    return previous in (".", "as") and (token == "end" or bool(_CHOOSING.fullmatch(token)))


def _is_name(token: str) -> bool:
    is_keyword = any(each.fullmatch(token) for each in (_GIVING, _CHOOSING, _OTHER_WORDS))
    return bool(re.match(r'[^\W\d]|"', token)) and not is_keyword


def _bracket(tokens: Iterator[str], depth: int, function: str) -> str:
    inner = _group(tokens, depth, function)
    is_known = _OF_ALL_ARGUMENTS.fullmatch(function) or _OF_FIRST_ARGUMENT.fullmatch(function)
    if function in _TYPES:
        return ""
    if function and not is_known:
        return "?"
    return f"({', '.join(inner)})" if inner else "x"


def _piece(token: str, previous: str, expression: str) -> str:
    """Returns what a token is in an expression, or "" if it only separates two of them."""
    if token == "*" and not expression:
        return "x"
    if token in _OPERATORS:
        return token
    if _NUMBER.fullmatch(token):
        return "x" if previous == "interval" else token
    if token.startswith("'"):
        return "?" if re.search(r"[\d@]", token) and not _DATE_OR_FORMAT.fullmatch(token) else "x"
    if _is_name(token):
        return "x"
    return "" if token.isalpha() or token in ",;=<>!||" else "?"
