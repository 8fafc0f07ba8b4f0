//! Errors and warnings about the user's code, shown as rustc shows its own.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::{Source, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    pub label: String,
    pub context: Vec<(Span, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Error,
            message: message.into(),
            span,
            label: String::new(),
            context: Vec::new(),
            help: None,
        }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Self::error(span, message) }
    }

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    pub fn context(mut self, span: Span, label: impl Into<String>) -> Self {
        self.context.push((span, label.into()));
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// The same, for text that begins `distance` bytes into the source.
    pub fn shifted(mut self, distance: usize) -> Self {
        for span in self.context.iter_mut().map(|(span, _)| span).chain([&mut self.span]) {
            *span = Span::new(span.range().start + distance, span.range().end + distance);
        }
        self
    }

    /// The report with ANSI colours, which `anstream` strips where they are not wanted.
    pub fn render(&self, path: &str, source: &Source) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let label = (!self.label.is_empty()).then_some(self.label.as_str());
        let context = self.context.iter();
        let snippet = Snippet::source(source.text.as_str())
            .path(path)
            .annotation(AnnotationKind::Primary.span(self.span.range()).label(label))
            .annotations(
                context.map(|(span, label)| AnnotationKind::Context.span(span.range()).label(label.as_str())),
            );
        let group = Group::with_title(level.primary_title(self.message.as_str()))
            .element(snippet)
            .elements(self.help.as_deref().map(|help| Level::HELP.message(help)));
        Renderer::styled().render(&[group])
    }
}
