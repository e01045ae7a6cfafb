"""The parser for a user's query: cypherast's, corrected where it differs from Neo4j's.

The corrections use its private methods, so pyproject.toml pins its exact version.
"""

import re
from contextlib import suppress

from cypherast import ast
from cypherast.errors import CypherastError, ParseError
from cypherast.lexer import Lexer, Token, TokenKind
from cypherast.parser import Parser

from reelgraph.domain.errors import InputError

MAX_LENGTH = 1_000_000
MAX_DEPTH = 30
TOO_LARGE = (
    "The query is too large or too deeply nested. Split it, or give long lists as parameters."
)
READ_ONLY = (
    "On a local file, Cypher runs on a copy and can only read. To change the graph, use `rate`,"
    " `unrate`, `user`, `item` or `import`; to write files, use `export`."
)
# These are error codes of cypherast.
_BAD_SYNTAX, _NO_CLAUSE, _TOO_DEEP = "CG1101", "CG1103", "CG1105"
# cypherast reserves these words, which are ordinary names in Neo4j.
_NAMES = {"collect", "count", "cypher", "for", "index", "join", "let", "next", "on", "scan", "use"}
_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_COMPARISONS = (ast.EQ, ast.NEQ, ast.LT, ast.LTE, ast.GT, ast.GTE)


def parse(query: str) -> ast.AstNode:
    """Each expression gets `_source`, its text as written, which is the name of its column."""
    if len(query) > MAX_LENGTH:
        raise InputError(TOO_LARGE, "query")
    try:
        tree: ast.AstNode = _Parser(query).parse().this
    except RecursionError:
        raise InputError(TOO_LARGE, "query") from None
    except CypherastError as error:
        if error.code == _TOO_DEEP or not error.position:
            raise InputError(TOO_LARGE, "query") from None
        rest = query[error.position.offset :].partition("\n")[0]
        place = f"line {error.position.line}, near {repr(rest[:30]) if rest else 'its end'}"
        # An unknown clause, such as COPY, may be a write. CALL may be meant to set an option.
        may_write = error.code == _NO_CLAUSE or query.lstrip()[:4].upper() == "CALL"
        advice = f" {READ_ONLY}" if may_write else ""
        raise InputError(f"Bad Cypher in {place}.{advice}", "query") from None
    return tree


def _unescape(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else _ESCAPES.get(escape[2], escape[0])

    # Two escapes can be a UTF-16 surrogate pair, which stands for one character.
    halves = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", character, text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _Parser(Parser):
    def __init__(self, query: str) -> None:
        super().__init__("", max_depth=MAX_DEPTH)
        self.source, self.tokens = query, []
        self._ends: list[int] = []
        lexer = Lexer(query)
        while not self.tokens or self.tokens[-1].kind is not TokenKind.EOF:
            token = lexer.next_token()
            written = query[token.position.offset : lexer._i]
            if token.kind is TokenKind.STRING:
                token.text = _unescape(written[1:-1])
            elif written.lower() in _NAMES:
                token = Token(TokenKind.IDENT, written, token.position)
            elif written == "{" and self.tokens and self.tokens[-1].text.lower() == "count":
                self.tokens[-1].kind = TokenKind.COUNT
            if token.kind is not TokenKind.SEMICOLON:
                self.tokens.append(token)
                self._ends.append(lexer._i)

    def parse_expression(self) -> ast.AstNode:
        start = self._peek().position.offset
        node = super().parse_expression()
        node._source = self.source[start : self._ends[self._i - 1]]
        return node

    def parse_return_items(self) -> list[ast.AstNode]:
        items = super().parse_return_items()
        return items + (super().parse_return_items() if self._match(TokenKind.COMMA) else [])

    def parse_not(self) -> ast.AstNode:
        if self._match(TokenKind.NOT):
            return ast.Not(this=self.parse_not())
        node = self.parse_comparison()
        # `a < b < c` means `a < b AND b < c`. Only an operand in parentheses has a `_source`.
        link, links = node, []
        while isinstance(link.args.get("this"), _COMPARISONS):
            if hasattr(link, "_source") or hasattr(link.this, "_source"):
                break
            if not isinstance(link, _COMPARISONS):
                raise self._err("Operators need parentheses", code=_BAD_SYNTAX)
            links.append(type(link)(this=link.this.expression, expression=link.expression))
            link = link.this
        for later in links:
            link = ast.And(this=link, expression=later)
        return link

    def parse_pow(self) -> ast.AstNode:
        node = self.parse_unary()
        while self._match(TokenKind.CARET):
            node = ast.Pow(this=node, expression=self.parse_unary())
        return node

    def _is_rel_start(self) -> bool:
        """One dash is a minus sign, as in `(a) - (b)`."""
        return super()._is_rel_start() and self._peek(1).text in ("-", "->", "[")

    def _parse_paren_or_pattern(self) -> ast.AstNode:
        start = self._i
        with suppress(ParseError):
            if self._peek(1).kind is not TokenKind.LPAREN:
                path = self.parse_path_pattern()
                if len(path.elements) > 1:
                    return ast.PatternPredicate(pattern=path)
        self._i = start + 1
        node = self.parse_expression()
        self._expect(TokenKind.RPAREN)
        return node
