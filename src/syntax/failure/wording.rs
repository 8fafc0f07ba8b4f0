//! Words the error when the grammar does not match.
//!
//! pest knows only how far it got. The tokens before that point show what was meant, and each
//! method of [`Stop`] recognises one family of mistakes. Errors point where CPython's do.

use super::tokens::{Token, logical_line, token_at};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

const BLOCK_KEYWORDS: [&str; 12] =
    ["if", "elif", "else", "while", "for", "try", "except", "finally", "with", "def", "class", "async"];

const SOFT_KEYWORDS: [&str; 4] = ["_", "case", "match", "type"];

/// Those that bind less tightly than `|`.
const LOOSE_OPERATORS: [&str; 11] = ["and", "or", "not", "in", "is", "==", "!=", "<", "<=", ">", ">="];

/// Explains why parsing stopped at the byte `offset`.
pub fn explain(source: &str, outline: &str, offset: usize) -> Diagnostic {
    let mut found = token_at(outline, offset);
    let mut line = logical_line(outline, found.span.start as usize);
    if is_false_start(&line, found) {
        found = line.pop().expect("a false start is a token");
    }
    let stop = Stop { source, outline, opener: last_open_bracket(&line), line: &line, found };
    let families = [Stop::indentation, Stop::other_language, Stop::header, Stop::expression, Stop::operand];
    let mut error = families.iter().find_map(|family| family(&stop)).unwrap_or_else(|| stop.unexpected());
    // The outline may have a last newline that the source lacks.
    let last = source.floor_char_boundary(source.len().saturating_sub(1)) as u32;
    if error.span.start >= last {
        error.span = Span { start: last, end: last };
    }
    error
}

/// Whether the last token is the unexpected one, which the grammar passed as the beginning of something
/// longer: of `.5`, of `f"..."` or of `not in`.
fn is_false_start(line: &[Token], found: Token) -> bool {
    let [.., before, last] = line else { return false };
    match last.text {
        "." => !before.ends_operand() && line[0].text != "from",
        "not" => before.ends_operand() && (found.starts_operand() || found.opens()),
        _ => before.ends_operand() && last.is_string_prefix(),
    }
}

/// Whether the line at `offset` is indented, although it starts no block.
pub fn is_unexpected_indent(outline: &str, offset: usize) -> bool {
    let start = token_at(outline, offset).span.start as usize;
    let before = outline[..start].trim_ascii_end();
    logical_line(outline, start).is_empty()
        && !before.ends_with(':')
        && depth(outline, start) > depth(outline, before.len())
}

/// The depth of the logical line that holds `offset`.
fn depth(outline: &str, offset: usize) -> usize {
    outline[..offset].bytes().rev().take_while(|&byte| byte != b'\n').filter(|&byte| byte == b'\t').count()
}

fn last_open_bracket(tokens: &[Token]) -> Option<usize> {
    outer_tokens(tokens).find(|(_, token)| token.opens()).map(|(index, _)| index)
}

/// Goes backwards through the tokens, skipping what closed brackets hold.
fn outer_tokens<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = (usize, Token<'a>)> {
    let mut closed = 0;
    tokens.iter().copied().enumerate().rev().filter(move |(_, token)| {
        let is_outer = closed == 0;
        closed += usize::from(token.closes());
        closed -= usize::from(token.opens() && !is_outer);
        is_outer
    })
}

struct Stop<'a> {
    source: &'a str,
    outline: &'a str,
    /// The tokens of the logical line, up to the one that was not expected.
    line: &'a [Token<'a>],
    found: Token<'a>,
    /// The index in `line` of the innermost open bracket.
    opener: Option<usize>,
}

impl Stop<'_> {
    fn here(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.found.span, message)
    }

    fn found_text(&self) -> String {
        match self.found.text {
            "\n" => "the end of the line".into(),
            "" => "the end of the file".into(),
            _ if self.found.is_string() => "a string".into(),
            _ => format!("`{}`", &self.source[self.found.span.range()]),
        }
    }

    fn unexpected(&self) -> Diagnostic {
        match self.found.text {
            "\n" | "" => self.here("the statement is incomplete"),
            _ => self.here(format!("invalid syntax: did not expect {} here", self.found_text())),
        }
    }

    /// The tokens since the last of `separators` or the open bracket, and the token before them.
    fn since(&self, separators: &[&str]) -> (Option<Token<'_>>, &[Token<'_>]) {
        match outer_tokens(self.line).find(|(_, token)| token.opens() || separators.contains(&token.text)) {
            Some((index, token)) => (Some(token), &self.line[index + 1..]),
            None => (None, self.line),
        }
    }

    /// Mistakes at the start of a line.
    fn indentation(&self) -> Option<Diagnostic> {
        if !self.line.is_empty() {
            return None;
        }
        let start = self.found.span.start as usize;
        if let Some(keyword) = self.unfinished_try() {
            return Some(
                self.here("expected `except` or `finally`").context(keyword.span, "to go with this"),
            );
        }
        if is_unexpected_indent(self.outline, start) {
            return Some(
                self.here("unexpected indentation").help("only the line after a `:` may be indented further"),
            );
        }
        let previous_end = self.outline[..start].trim_ascii_end().len();
        let previous = logical_line(self.outline, previous_end);
        let is_deeper = depth(self.outline, start) > depth(self.outline, previous_end);
        match (previous.first(), previous.last(), self.found.text) {
            (Some(head), Some(Token { text: ":", .. }), _) if !is_deeper => Some(
                self.here("expected an indented block").context(head.span, "the block of this statement"),
            ),
            (Some(Token { text: "match", .. }), Some(Token { text: ":", .. }), _) => {
                Some(self.here("expected `case`"))
            }
            (Some(Token { text: "@", .. }), ..) => {
                Some(self.here("expected `def` or `class` after a decorator"))
            }
            (.., word @ ("elif" | "else" | "except" | "finally")) => {
                Some(self.here(format!("this `{word}` continues no statement at its indentation")))
            }
            _ => None,
        }
    }

    /// The `try` whose block ends where parsing stopped, if there is one.
    fn unfinished_try(&self) -> Option<Token<'_>> {
        let start = self.found.span.start as usize;
        let mut end = self.outline[..start]
            .rfind('\n')
            .filter(|&end| !self.outline[..end].trim_end().ends_with(':'))?;
        let (own_depth, mut enclosed) = (depth(self.outline, start), usize::MAX);
        while enclosed > own_depth {
            let (line, depth) =
                (self.outline[..end].rfind('\n').map_or(0, |at| at + 1), depth(self.outline, end));
            let head = token_at(self.outline, line);
            if head.text == "try" && (own_depth..enclosed).contains(&depth) {
                return Some(head);
            }
            (end, enclosed) = (line.checked_sub(1)?, enclosed.min(depth));
        }
        None
    }

    /// Habits from Python 2 and from C.
    fn other_language(&self) -> Option<Diagnostic> {
        let joins =
            |token: &&Token| token.span.end == self.found.span.start && !matches!(self.found.text, "!" | "`");
        let previous = self.line.last().filter(joins);
        let (span, pair) = match previous {
            Some(previous) => (previous.span.to(self.found.span), [previous.text, self.found.text]),
            None => (self.found.span, ["", self.found.text]),
        };
        let advice = match pair {
            ["&", "&"] => "write `and`",
            ["|", "|"] => "write `or`",
            ["<", ">"] => "write `!=`",
            ["==" | "!=", "="] => "write `==` or `!=`",
            [_, "`"] => "call `repr(...)` instead of using backticks",
            [_, "!"] if self.line.last().is_none_or(|token| !token.ends_operand()) => "write `not`",
            _ => {
                return match self.since(&[";", ":"]) {
                    (_, [Token { text: name @ ("print" | "exec"), span }]) if self.found.starts_operand() => {
                        let message = format!("`{name}` is a function in Python 3, and needs parentheses");
                        Some(Diagnostic::error(*span, message).help(format!("write `{name}(...)`")))
                    }
                    (_, [.., Token { text: "+", span }, Token { text: "+", .. }]) => {
                        Some(Diagnostic::error(*span, "Python has no `++` operator").help("write `+= 1`"))
                    }
                    _ => None,
                };
            }
        };
        let message = if self.found.text == "`" {
            "a backtick".into()
        } else {
            format!("`{}`", &self.source[span.range()])
        };
        Some(Diagnostic::error(span, format!("{message} is not an operator in Python")).help(advice))
    }

    /// Mistakes in the first line of a compound statement, and in imports.
    fn header(&self) -> Option<Diagnostic> {
        let (head, previous) = (self.line.first()?, self.line.last()?);
        if self.opener.is_some() {
            return None;
        }
        let is_soft =
            matches!(head.text, "match" | "case") && self.line.get(1).is_some_and(Token::starts_operand);
        let in_header = (is_soft || BLOCK_KEYWORDS.contains(&head.text)) && self.since(&[":"]).0.is_none();
        let words: Vec<&str> = self.line.iter().map(|token| token.text).collect();
        Some(match (&words[..], self.found.text) {
            (["else"], "if") => self.here("expected `:`").help("`else if` is written `elif`"),
            (["def", _] | ["async", "def", _], _) => self.here("expected `(` and the function's parameters"),
            (["for", .., _] | ["async", "for", .., _], _)
                if previous.ends_operand() && !words.contains(&"in") =>
            {
                self.here(format!("expected `in`, found {}", self.found_text()))
            }
            (["import", ..], "from") => {
                self.here("`from` comes first").help("write `from module import name`")
            }
            (["from" | "import", .., ","], "\n") => self
                .here("an import cannot end with a comma")
                .help("put parentheses around the names after `from`"),
            (["from", .., _], _) if !words.contains(&"import") && previous.ends_operand() => {
                self.here(format!("expected `import`, found {}", self.found_text()))
            }
            (["else" | "try" | "finally"], _) | (["except"], "\n") => self.here("expected `:`"),
            (["if" | "elif" | "while" | "match", ..], "=") if in_header && previous.ends_operand() => {
                self.assignment_in_expression()?
            }
            _ if in_header && previous.ends_operand() => {
                let end = previous.span.end as usize;
                let span = if self.found.text == "\n" { self.found.span.first(0) } else { self.found.span };
                let on_same_line =
                    self.found.text == "\n" && !self.source[end..span.start as usize].contains('\n');
                Diagnostic::error(if on_same_line { Span::new(end, end) } else { span }, "expected `:`")
            }
            _ => return None,
        })
    }

    fn assignment_in_expression(&self) -> Option<Diagnostic> {
        let (_, target) = self.since(&[",", ":", "=", "if", "elif", "while"]);
        let is_loose = |(_, token): (_, Token)| LOOSE_OPERATORS.contains(&token.text);
        let is_whole_target = self.in_call() || !outer_tokens(target).any(is_loose);
        let start = if is_whole_target { target.first()? } else { &self.found };
        let error = Diagnostic::error(start.span.to(self.found.span), "an expression cannot contain `=`");
        Some(error.help("write `==` to compare, or `:=` to assign"))
    }

    /// Mistakes after a complete operand.
    fn expression(&self) -> Option<Diagnostic> {
        let previous = self.line.last().filter(|token| token.ends_operand())?;
        let boundaries = [",", ":", "=", ":=", "else", "for", "lambda", "return", "yield", ";"];
        let (boundary, current) = self.since(&boundaries);
        let in_for_clause = boundary.is_some_and(|token| token.text == "for");
        let is_conditional =
            !in_for_clause && outer_tokens(current).any(|(index, token)| token.text == "if" && index > 0);
        let starts_item = self.found.starts_operand() || self.found.text == "not";
        if self.opener.is_some() && starts_item && !in_for_clause && !self.in_declaration() {
            return self.missing_comma(self.since(&[&boundaries[..], &["if"]].concat()).1);
        }
        if is_conditional && self.found.text != ":" {
            let span = current[0].span.to(previous.span);
            return Some(Diagnostic::error(span, "expected `else` after this conditional expression"));
        }
        match (self.opener, self.found.text) {
            (_, "$") if boundary.is_some_and(|token| token.text == "lambda") => {
                Some(self.here("a lambda in a formatted string needs parentheses"))
            }
            (Some(_), "=") if !self.in_declaration() => self.assignment_in_expression(),
            (Some(_), "for") if self.since(&[",", ":"]).0?.text == "," && self.is_followed_by("in") => {
                let span = self.line[self.opener? + 1].span.to(previous.span);
                Some(Diagnostic::error(span, "a tuple before `for` needs parentheses"))
            }
            (Some(opener), _) => {
                let closer = self.line[opener].closer();
                Some(self.here(format!("expected `,` or `{closer}`, found {}", self.found_text())))
            }
            (None, ":=") => {
                Some(self.here("`:=` needs parentheses here").help("a statement assigns with `=`"))
            }
            (None, _) if self.found.starts_operand() => {
                Some(self.here(format!(
                    "expected an operator or the end of the line, found {}",
                    self.found_text()
                )))
            }
            _ => None,
        }
    }

    /// Blames the operation before the gap, but for those that CPython does not suspect of lacking a comma.
    fn missing_comma(&self, operation: &[Token]) -> Option<Diagnostic> {
        let (first, last) = (operation.first()?, operation.last()?);
        let is_name_before_string = operation.len() == 1 && first.is_name() && self.found.is_string();
        let in_filter = outer_tokens(self.line)
            .take_while(|(_, token)| !token.opens())
            .any(|(_, token)| token.text == "for");
        let span = first.span.to(last.span);
        Some(if is_name_before_string || in_filter || SOFT_KEYWORDS.contains(&first.text) {
            self.here(format!("expected an operator or `,`, found {}", self.found_text()))
                .context(span, "after this")
        } else {
            Diagnostic::error(span, "expected `,` after this").context(self.found.span, "before this")
        })
    }

    /// Whether `word` comes later in the logical line.
    fn is_followed_by(&self, word: &str) -> bool {
        let start = self.found.span.start as usize;
        let end = self.outline[start..].find('\n').map_or(self.outline.len(), |length| start + length);
        logical_line(self.outline, end).iter().any(|token| token.text == word && token.span > self.found.span)
    }

    /// Whether the open bracket holds arguments.
    fn in_call(&self) -> bool {
        let opening = self.opener.map_or(&[][..], |opener| &self.line[..=opener]);
        matches!(opening, [.., callee, Token { text: "(", .. }] if callee.ends_operand())
    }

    /// Whether the open bracket holds imported names or parameters, rather than expressions.
    fn in_declaration(&self) -> bool {
        let before: Vec<&str> =
            self.line[..self.opener.unwrap_or(0)].iter().map(|token| token.text).collect();
        let in_name = self.since(&[",", ":", "="]).0.is_some_and(|token| !matches!(token.text, ":" | "="));
        matches!(before[..], [.., "import"] | [.., "def", _]) && in_name
    }

    /// Mistakes where a name or an operand must come.
    fn operand(&self) -> Option<Diagnostic> {
        let previous = self.line.last()?;
        if let ([keyword], "=") = (self.line, self.found.text) {
            return Some(Diagnostic::error(
                keyword.span,
                format!("`{}` is a keyword, not a name", keyword.text),
            ));
        }
        let wants_name =
            matches!(previous.text, "." | "def" | "class" | "import" | "as" | "global" | "nonlocal");
        let wanted = if wants_name || self.in_declaration() { "a name" } else { "an expression" };
        let error =
            self.here(format!("expected {wanted} after `{}`, found {}", previous.text, self.found_text()));
        match previous.text {
            _ if previous.ends_operand() => None,
            "pass" | "break" | "continue" | "async" => None,
            "=" if matches!(self.found.text, "," | ")") => Some(Diagnostic { span: previous.span, ..error }),
            _ if self.found.is_keyword() => Some(error.label("this is a keyword")),
            _ => Some(error),
        }
    }
}
