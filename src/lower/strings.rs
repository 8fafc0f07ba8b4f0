//! f-strings and t-strings.

use super::*;
use crate::syntax::tree::{Conversion, Field, StringPart, Text};

impl Lowerer<'_> {
    pub(super) fn formatted_string(&mut self, parts: &[StringPart]) -> Operand {
        let mut pieces = Vec::new();
        for part in parts {
            if pieces.len() == MAX_OPERANDS {
                pieces = vec![self.code.call(&core::JOIN_STRINGS, &pieces)];
            }
            pieces.push(match part {
                StringPart::Text(text) => self.code.constant(Constant::Str(text.clone())),
                StringPart::Field(field) => {
                    let args = self.field(field);
                    self.code.call(&core::FORMAT, &args)
                }
            });
        }
        match pieces[..] {
            [] => self.text(""),
            [only] => only,
            _ => self.code.call(&core::JOIN_STRINGS, &pieces),
        }
    }

    pub(super) fn template_string(&mut self, parts: &[StringPart]) -> Operand {
        let mut texts = vec![Text::default()];
        let interpolations = self.code.call(&core::NEW_LIST, &[]);
        for part in parts {
            match part {
                StringPart::Text(text) => {
                    texts.last_mut().expect("there is always a last text").0.extend(&text.0)
                }
                StringPart::Field(field) => {
                    let [value, conversion, format] = self.field(field);
                    let args = [interpolations, value, self.text(&field.text), conversion, format];
                    self.code.run(&language::ADD_INTERPOLATION, &args);
                    texts.push(Text::default());
                }
            }
        }
        let texts = self.code.constant(Constant::Tuple(texts.into_iter().map(Constant::Str).collect()));
        self.code.call(&language::NEW_TEMPLATE, &[texts, interpolations])
    }

    /// The value, the code of the conversion or 0, and the format or null.
    fn field(&mut self, field: &Field) -> [Operand; 3] {
        let value = self.expression(field.value);
        let format = field.format.as_ref().map_or(Operand::Null, |format| self.formatted_string(format));
        let conversion = match field.conversion {
            None => 0,
            Some(Conversion::Str) => b's',
            Some(Conversion::Repr) => b'r',
            Some(Conversion::Ascii) => b'a',
        };
        self.at(self.tree[field.value].span);
        [value, Operand::Int(conversion.into()), format]
    }
}
