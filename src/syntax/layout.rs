//! Turns a module's text into its *outline*, which the grammar reads.
//!
//! The outline keeps every token at its offset and hides what a PEG handles badly: columns,
//! comments, line joining and quoting. `grammar/python.pest` describes it. This pass therefore
//! owns the errors of Python's tokenizer: indentation, brackets, quotes and stray characters.

use super::{Result, limits, numbers};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};

pub struct Fault {
    pub error: Diagnostic,
    /// Whether CPython reports it even after a syntax error on an earlier line, as it does for a
    /// bad token but not for bad indentation, a stray backslash, an unclosed bracket, or
    /// anything in a formatted string.
    pub wins: bool,
}

/// After a fault, the outline stops where the pass did.
pub fn outline(source: &Source) -> (String, Option<Fault>) {
    let mut layout = Layout {
        source,
        bytes: source.text.as_bytes(),
        at: 0,
        outline: source.text.as_bytes().to_vec(),
        indents: Vec::new(),
        brackets: 0,
        fault_wins: true,
    };
    let fault = layout.module().err().map(|error| {
        layout.outline.truncate(layout.at);
        Fault { error, wins: layout.fault_wins }
    });
    (String::from_utf8(layout.outline).expect("the outline is ASCII"), fault)
}

struct Layout<'a> {
    source: &'a Source,
    bytes: &'a [u8],
    at: usize,
    outline: Vec<u8>,
    indents: Vec<Indent>,
    brackets: usize,
    fault_wins: bool,
}

/// A line's indentation, measured with two tab widths. Python demands that both agree.
#[derive(Clone, Copy, Default, PartialEq)]
struct Indent {
    wide: usize,
    narrow: usize,
}

/// The opening of a string literal.
#[derive(Clone, Copy)]
struct Quote<'a> {
    span: Span,
    mark: &'a [u8],
    is_raw: bool,
    has_fields: bool,
}

impl<'a> Layout<'a> {
    fn peek(&self, ahead: usize) -> Option<u8> {
        self.bytes.get(self.at + ahead).copied()
    }

    /// Moves past `count` bytes, showing `filler` in their place.
    fn mask(&mut self, count: usize, filler: u8) {
        self.outline[self.at..self.at + count].fill(filler);
        self.at += count;
    }

    fn count_while(&self, test: impl Fn(u8) -> bool) -> usize {
        self.bytes[self.at..].iter().take_while(|&&byte| test(byte)).count()
    }

    fn error_here(&self, message: impl Into<String>) -> Diagnostic {
        let end = self.source.text.ceil_char_boundary(self.at + 1);
        Diagnostic::error(Span::new(self.at, end), message)
    }

    /// Marks an error as one that gives way to an earlier syntax error.
    fn yielding(&mut self, error: Diagnostic) -> Diagnostic {
        self.fault_wins = false;
        error
    }

    fn module(&mut self) -> Result<()> {
        if let Some(at) = self.source.text.find('\0') {
            let error = Diagnostic::error(Span::new(at, at + 1), "the file contains a NUL byte");
            return Err(error.help("if it is UTF-16, save it as UTF-8; in a string, write `\\0`"));
        }
        while self.at < self.bytes.len() {
            self.line()?;
        }
        Ok(())
    }

    /// Reads a blank line or a logical one.
    fn line(&mut self) -> Result<()> {
        let start = self.at;
        let indent = self.indentation()?;
        if let None | Some(b'#' | b'\n') = self.peek(0) {
            self.comment();
            self.mask(usize::from(self.peek(0).is_some()), b' ');
            return Ok(());
        }
        let line_start = self.source.text[..self.at].rfind('\n').map_or(0, |newline| newline + 1);
        let depth =
            self.depth_of(indent, Span::new(line_start, self.at)).map_err(|error| self.yielding(error))?;
        self.outline[self.at.saturating_sub(depth).max(start)..self.at].fill(b'\t');
        self.code(None)?;
        match self.peek(0) {
            None => self.outline.push(b'\n'),
            Some(b'\n') => self.at += 1,
            Some(closer) => return Err(self.error_here(format!("unmatched `{}`", closer as char))),
        }
        Ok(())
    }

    fn indentation(&mut self) -> Result<Indent> {
        let mut indent = Indent::default();
        let mut before_backslash = 0;
        loop {
            indent = match self.peek(0) {
                Some(b' ') => Indent { wide: indent.wide + 1, narrow: indent.narrow + 1 },
                Some(b'\t') => Indent { wide: (indent.wide / 8 + 1) * 8, narrow: indent.narrow + 1 },
                Some(b'\x0c') => Indent::default(),
                Some(b'\\') => {
                    if before_backslash == 0 {
                        before_backslash = indent.wide;
                    }
                    self.continuation()?;
                    continue;
                }
                _ if before_backslash > 0 => {
                    return Ok(Indent { wide: before_backslash, narrow: before_backslash });
                }
                _ => return Ok(indent),
            };
            self.mask(1, b' ');
        }
    }

    /// Opens or closes blocks to reach `indent`, and says how many are open.
    fn depth_of(&mut self, indent: Indent, span: Span) -> Result<usize> {
        let open = self.indents.last().copied().unwrap_or_default();
        let is_consistent = if indent.wide > open.wide {
            self.indents.push(indent);
            indent.narrow > open.narrow
        } else {
            self.indents.truncate(self.indents.partition_point(|open| open.wide <= indent.wide));
            let open = self.indents.last().copied().unwrap_or_default();
            if indent.wide != open.wide {
                return Err(Diagnostic::error(span, "this indentation matches no enclosing block"));
            }
            indent == open
        };
        if !is_consistent {
            return Err(Diagnostic::error(span, "inconsistent use of tabs and spaces in indentation")
                .help("indent every line of a block with the same characters"));
        }
        if self.indents.len() > limits::INDENTS {
            return Err(limits::exceeded(span, "levels of indentation", limits::INDENTS));
        }
        Ok(self.indents.len())
    }

    fn comment(&mut self) {
        self.mask(self.count_while(|byte| byte != b'\n'), b' ');
    }

    fn continuation(&mut self) -> Result<()> {
        let message = match (self.peek(1), self.peek(2)) {
            (Some(b'\n'), next) if next.is_some() || self.brackets > 0 => {
                self.mask(2, b' ');
                return Ok(());
            }
            (Some(b'\n') | None, _) => "the file ends after a line continuation",
            _ => "a backslash outside a string must be the last character of its line",
        };
        Err(self.yielding(self.error_here(message)))
    }

    /// Reads tokens up to a closing bracket, the end of the logical line, or, directly in a
    /// `field` of a string, the colon before its format.
    fn code(&mut self, field: Option<Quote>) -> Result<()> {
        while let Some(byte) = self.peek(0) {
            match byte {
                b' ' => self.at += 1,
                b'\n' if self.brackets == 0 => break,
                b':' if field.is_some() => break,
                b')' | b']' | b'}' => break,
                b'\n' | b'\t' | b'\x0c' => self.mask(1, b' '),
                b'#' => self.comment(),
                b'\\' => self.continuation()?,
                b'(' => self.bracket(b')')?,
                b'[' => self.bracket(b']')?,
                b'{' => self.bracket(b'}')?,
                b'"' | b'\'' => self.string(self.at)?,
                b'0'..=b'9' => self.at = numbers::scan(self.bytes, self.at)?,
                b'.' if self.peek(1).is_some_and(|next| next.is_ascii_digit()) => {
                    self.at = numbers::scan(self.bytes, self.at)?;
                }
                b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. => self.word()?,
                b'$' => return Err(self.yielding(self.stray_character('$'))),
                ..b' ' | 0x7f => return Err(self.stray_character(byte as char)),
                _ => self.at += 1,
            }
        }
        Ok(())
    }

    fn open_bracket(&mut self) -> Result<Span> {
        let opener = Span::new(self.at, self.at + 1);
        if self.brackets == limits::BRACKETS {
            return Err(limits::exceeded(opener, "nested brackets", limits::BRACKETS));
        }
        self.brackets += 1;
        self.at += 1;
        Ok(opener)
    }

    fn close_bracket(&mut self, opener: Span, closer: u8) -> Result<()> {
        let opening = self.bytes[opener.start as usize] as char;
        match self.peek(0) {
            None => {
                return Err(self.yielding(Diagnostic::error(opener, format!("`{opening}` was never closed"))));
            }
            Some(found) if found != closer => {
                let error = self.error_here(format!("`{}` does not match `{opening}`", found as char));
                return Err(error
                    .label(format!("expected `{}`", closer as char))
                    .context(opener, "opened here"));
            }
            Some(_) => self.at += 1,
        }
        self.brackets -= 1;
        Ok(())
    }

    fn bracket(&mut self, closer: u8) -> Result<()> {
        let opener = self.open_bracket()?;
        self.code(None)?;
        self.close_bracket(opener, closer)
    }

    /// Reads a name or a keyword, or a string with a prefix.
    fn word(&mut self) -> Result<()> {
        let start = self.at;
        loop {
            self.at += self.count_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let Some(next) = self.source.text[self.at..].chars().next().filter(|c| !c.is_ascii()) else {
                break;
            };
            let is_allowed =
                if self.at == start { unicode_ident::is_xid_start } else { unicode_ident::is_xid_continue };
            if !is_allowed(next) {
                return Err(self.stray_character(next));
            }
            self.mask(next.len_utf8(), b'Z');
        }
        if let Some(b'"' | b'\'') = self.peek(0) {
            let prefix = self.source.text[start..self.at].to_ascii_lowercase();
            match prefix.as_str() {
                "r" | "u" | "b" | "f" | "t" | "rb" | "br" | "rf" | "fr" | "rt" | "tr" => {
                    self.string(start)?
                }
                _ if prefix.bytes().all(|letter| b"rubft".contains(&letter)) => {
                    let message = format!("`{prefix}` is not a string prefix");
                    return Err(Diagnostic::error(Span::new(start, self.at), message));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn stray_character(&self, stray: char) -> Diagnostic {
        let code = format!("U+{:04X}", stray as u32);
        let error = self.error_here(match unicode_names2::name(stray) {
            Some(name) => format!("invalid character {code} ({})", name.to_string().to_lowercase()),
            None => format!("invalid character {code}"),
        });
        match stray {
            '“' | '”' | '„' | '‘' | '’' => {
                error.help("replace curly quotes with straight ones: `\"` or `'`")
            }
            '–' | '—' | '−' => error.help("the minus sign is `-`"),
            _ if stray.is_whitespace() => error.help("replace it with an ordinary space"),
            _ => error,
        }
    }

    /// Reads a string from its opening quote; its prefix begins at `start`.
    fn string(&mut self, start: usize) -> Result<()> {
        let has_prefix =
            |letter: u8| self.bytes[start..self.at].iter().any(|b| b.eq_ignore_ascii_case(&letter));
        let width = if self.peek(1) == self.peek(0) && self.peek(2) == self.peek(0) { 3 } else { 1 };
        let quote = Quote {
            span: Span::new(start, self.at + width),
            mark: &self.bytes[self.at..self.at + width],
            is_raw: has_prefix(b'r'),
            has_fields: has_prefix(b'f') || has_prefix(b't'),
        };
        self.mask(1, b'"');
        self.mask(width - 1, b'_');
        self.string_text(quote, 0).inspect_err(|_| self.fault_wins &= !quote.has_fields)?;
        self.mask(width - 1, b'_');
        self.mask(1, b'"');
        Ok(())
    }

    /// Reads up to the closing quote or, within `depth` fields, to the end of a format.
    fn string_text(&mut self, quote: Quote, depth: usize) -> Result<()> {
        loop {
            self.mask(self.count_while(|b| !matches!(b, b'"' | b'\'' | b'\\' | b'\n' | b'{' | b'}')), b'_');
            match &self.bytes[self.at..] {
                rest if rest.starts_with(quote.mark) => return Ok(()),
                [] => return Err(unterminated(quote)),
                [b'\n', ..] if quote.mark.len() == 1 => return Err(unterminated(quote)),
                [b'\\', b'N', b'{', name @ ..] if quote.has_fields && !quote.is_raw => {
                    let length = name.iter().take_while(|b| !b"{}'\"\\\n".contains(b)).count();
                    self.mask(3 + length + usize::from(name.get(length) == Some(&b'}')), b'_');
                }
                [b'\\', b'{' | b'}', ..] => self.mask(1, b'_'),
                [b'\\', _, ..] => self.mask(2, b'_'),
                _ if !quote.has_fields => self.mask(1, b'_'),
                [b'{', b'{', ..] | [b'}', b'}', ..] if depth == 0 => self.mask(2, b'_'),
                [b'{', ..] => self.field(quote, depth + 1)?,
                [b'}', ..] if depth > 0 => return Ok(()),
                [b'}', ..] => {
                    let error = self.error_here("a single `}` is not allowed in a formatted string");
                    return Err(error.help("write `}}` for a literal brace"));
                }
                _ => self.mask(1, b'_'),
            }
        }
    }

    fn field(&mut self, quote: Quote, depth: usize) -> Result<()> {
        let opener = self.open_bracket()?;
        let level = self.brackets;
        if depth > limits::FORMAT_DEPTH {
            return Err(limits::exceeded(opener, "fields nested in formats", limits::FORMAT_DEPTH));
        }
        self.code(Some(quote)).map_err(|error| {
            // The string's own closing quote has been taken for the start of another string.
            let is_closing_quote = self.brackets == level && self.bytes[error.span.range()] == *quote.mark;
            let unclosed = Diagnostic::error(error.span, "expected `}` before the end of the string");
            if is_closing_quote { unclosed.context(opener, "to close this") } else { error }
        })?;
        if self.peek(0) == Some(b':') {
            self.mask(1, b'$');
            self.string_text(quote, depth)?;
        }
        self.close_bracket(opener, b'}')
    }
}

fn unterminated(quote: Quote) -> Diagnostic {
    let message =
        if quote.mark.len() == 3 { "unterminated triple-quoted string" } else { "unterminated string" };
    Diagnostic::error(quote.span, message).label("opened here")
}
