//! The decoded text of a module, and positions in it.

/// A range of bytes in [`Source::text`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Span { start: start as u32, end: end as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Span { start: self.start, end: last.end }
    }

    /// The first `length` bytes, such as a statement's keyword.
    pub fn first(self, length: usize) -> Self {
        Span { start: self.start, end: self.start + length as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Text with no BOM, in which every line ends in `\n`.
#[derive(Debug)]
pub struct Source {
    pub text: String,
    line_starts: Vec<u32>,
}

impl Source {
    pub fn new(text: String) -> Self {
        let breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Source { text, line_starts }
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub fn line(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32
    }

    /// The column, counted in characters from 1, of the byte at `offset`.
    pub fn column(&self, offset: u32) -> u32 {
        let start = self.line_span(self.line(offset)).start;
        self.text[start as usize..offset as usize].chars().count() as u32 + 1
    }

    /// Where a line is, without its newline.
    pub fn line_span(&self, line: u32) -> Span {
        let end_of_text = self.text.len() as u32;
        let start = self.line_starts.get(line.max(1) as usize - 1).map_or(end_of_text, |&at| at);
        let end = self.line_starts.get(line.max(1) as usize).map_or(end_of_text, |&at| at - 1);
        Span { start, end }
    }

    pub fn line_text(&self, line: u32) -> &str {
        &self.text[self.line_span(line).range()]
    }
}
