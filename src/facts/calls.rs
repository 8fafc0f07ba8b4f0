//! Follows hints through calls: from arguments to parameters, and from results back.

use super::infer::Origins;
use super::places::{Hints, Place};
use super::summary::Member;
use super::{ClassId, Container, Hint, operators};
use crate::ir::*;
use crate::library::{self, Gives};

impl<'a> Hints<'a> {
    /// The result of a call of `array.array`, whose items go by the type code.
    pub(super) fn new_array(&self, id: FuncId, call: &Call, origins: &Origins<'a>) -> Option<Hint> {
        let (callee, code) = match origins.methods.get(&call.args[0].reg()?) {
            Some(&(module, "array")) => (self.operand(id, module), call.args.get(3)?),
            _ => (self.operand(id, call.args[0]), call.args.get(2)?),
        };
        let (Hint::Library(name), &Operand::Constant(code)) = (callee, code) else { return None };
        let Constant::Str(code) = self.module.functions[id].constant(code) else { return None };
        let item = match code.as_str().filter(|_| matches!(&*name, "array" | "array.array"))? {
            "d" | "f" => Hint::Float,
            "b" | "B" | "h" | "H" | "i" | "I" | "l" | "L" | "q" | "Q" => Hint::Int,
            _ => Hint::Mixed,
        };
        Some(Hint::of(Container::Array, [item]))
    }

    /// Gives arguments to the parameters from `first` on. The last of them go by `keywords`.
    pub(super) fn pass(
        &mut self,
        callee: FuncId,
        first: usize,
        arguments: &[Hint],
        keywords: &[&str],
    ) -> Hint {
        let function = &self.module.functions[callee];
        let (positional, named) = arguments.split_at(arguments.len() - keywords.len());
        for (local, hint) in
            function.locals.keys().take(function.signature.positional as usize).skip(first).zip(positional)
        {
            self.flow(Place::Local(callee, local), hint);
        }
        for (keyword, hint) in keywords.iter().zip(named) {
            if let Some(index) = function.parameter_named(keyword) {
                self.flow(Place::Local(callee, LocalId::from_u32(index as u32)), hint);
            }
        }
        self.result_of_calling(callee)
    }

    pub(super) fn result_of_calling(&self, callee: FuncId) -> Hint {
        let returned = self.at(Place::Result(callee));
        match self.module.functions[callee].kind {
            FunctionKind::Coroutine => Hint::of(Container::Coroutine, [returned]),
            _ => returned,
        }
    }

    /// The same for a dataclass or a named tuple.
    fn pass_to_fields(&mut self, class: ClassId, arguments: &[Hint], keywords: &[&str]) {
        let summary = self.summary;
        let fields = summary.generated_fields(class);
        let (positional, named) = arguments.split_at(arguments.len() - keywords.len());
        let by_keyword = keywords
            .iter()
            .zip(named)
            .filter_map(|(keyword, hint)| Some((*fields.iter().find(|field| *field == keyword)?, hint)));
        for (field, hint) in fields.iter().copied().zip(positional).chain(by_keyword) {
            self.flow(Place::Field(summary.root(class), field), hint);
        }
    }

    pub(super) fn call(&mut self, callee: &Hint, arguments: &[Hint], keywords: &[&str]) -> Hint {
        match callee.present() {
            Hint::Function(function) => self.pass(*function, 0, arguments, keywords),
            Hint::Callable(result) => (**result).clone(),
            Hint::Several(callees) => callees.iter().fold(Hint::Unknown, |all, callee| {
                all.join(&self.call(callee, arguments, keywords), self.summary)
            }),
            Hint::Library(name) => {
                let positional = &arguments[..arguments.len() - keywords.len()];
                if let [iterable] = positional {
                    self.call_key(iterable, arguments, keywords);
                }
                self.call_library(name, positional)
            }
            Hint::Class(class) => {
                if let Some(Member::Method(initialiser)) = self.summary.member(*class, "__init__") {
                    self.pass(initialiser, 1, arguments, keywords);
                } else {
                    self.pass_to_fields(*class, arguments, keywords);
                }
                Hint::Instance(*class)
            }
            _ => Hint::Unknown,
        }
    }

    /// `arguments` of a method starts with its receiver.
    fn call_library(&mut self, name: &str, arguments: &[Hint]) -> Hint {
        let rows = library::rows(name);
        match rows.iter().find(|row| row.takes(arguments.len()).is_some()).or(rows.first()) {
            Some(row)
                if matches!((row.result, arguments), (Gives::Wrapper, [] | [Hint::Int | Hint::None])) =>
            {
                Hint::Library(name.into())
            }
            Some(row) => self.result_of(row.result, arguments),
            None => Hint::Unknown,
        }
    }

    fn result_of(&mut self, gives: Gives, arguments: &[Hint]) -> Hint {
        let summary = self.summary;
        let argument = |index: usize| arguments.get(index).cloned().unwrap_or_default();
        let items = |first: usize| arguments.iter().skip(first).map(|each| each.item(summary));
        let any = |all: Hint, next: Hint| all.join(&next, summary);
        match gives {
            Gives::Unknown => Hint::Unknown,
            Gives::Mixed => Hint::Mixed,
            Gives::None => Hint::None,
            Gives::Bool => Hint::Bool,
            Gives::Int => Hint::Int,
            Gives::Float => Hint::Float,
            Gives::Complex => Hint::Complex,
            Gives::Str => Hint::Str,
            Gives::Bytes => Hint::Bytes,
            Gives::ByteArray => Hint::ByteArray,
            Gives::Numberlike => Hint::Numberlike,
            Gives::Argument(index) => argument(index),
            Gives::Magnitude if argument(0) == Hint::Complex => Hint::Float,
            Gives::Magnitude => argument(0),
            Gives::Item(&inner) => self.result_of(inner, arguments).item(summary),
            Gives::Value => argument(0).part(1),
            Gives::AnyArgument => arguments.iter().cloned().fold(Hint::Unknown, any),
            Gives::ItemOfAny => items(0).fold(Hint::Unknown, any),
            Gives::ItemOfEach => Hint::of(Container::Record, items(0)),
            Gives::Made => self.call(&argument(0), &[], &[]),
            Gives::Mapped => self.call(&argument(0), &items(1).collect::<Vec<_>>(), &[]),
            Gives::Filtered => {
                self.result_of(Gives::Mapped, arguments);
                argument(1).item(summary)
            }
            Gives::Wrapper => match argument(0) {
                Hint::Function(function) => Hint::Callable(self.result_of_calling(function).into()),
                _ => Hint::Unknown,
            },
            Gives::Either(&a, &b) => any(self.result_of(a, arguments), self.result_of(b, arguments)),
            Gives::Callable(&result) => Hint::Callable(self.result_of(result, arguments).into()),
            Gives::Of(container, parts) => Hint::of(
                container,
                parts.iter().map(|&part| self.result_of(part, arguments)).collect::<Vec<_>>(),
            ),
        }
    }

    /// Gives the items of an iterable to the function that is passed as `key`, if one is.
    fn call_key(&mut self, iterable: &Hint, arguments: &[Hint], keywords: &[&str]) {
        let mut named = keywords.iter().rev().zip(arguments.iter().rev());
        if let Some((_, key)) = named.find(|(keyword, _)| **keyword == "key") {
            self.call(key, &[iterable.item(self.summary)], &[]);
        }
    }

    pub(super) fn call_member(
        &mut self,
        id: FuncId,
        receiver: &Hint,
        name: &str,
        arguments: &[Hint],
        keywords: &[&str],
    ) -> Hint {
        let mut result = Hint::Unknown;
        for member in self.members(id, receiver, name) {
            let given = match member {
                Member::Method(method) | Member::OfClass(method) => self.pass(method, 1, arguments, keywords),
                Member::Static(method) => self.pass(method, 0, arguments, keywords),
                _ => Hint::Unknown,
            };
            result = result.join(&given, self.summary);
        }
        result
    }

    pub(super) fn call_method(
        &mut self,
        id: FuncId,
        call: &'a Call,
        arguments: &[Hint],
        origins: &Origins<'a>,
    ) -> Hint {
        let Some(&(operand, name)) = call.args[0].reg().and_then(|reg| origins.methods.get(&reg)) else {
            return Hint::Unknown;
        };
        let (receiver, keywords) =
            (self.operand(id, operand), self.module.functions[id].keyword_names(call.args[1]));
        if let Some(contents) = operators::container_after(&receiver, name, arguments, self.summary) {
            self.refine(id, operand, &contents, origins);
        }
        if name == "sort" {
            self.call_key(&receiver, arguments, &keywords);
        }
        match receiver.present() {
            &Hint::Module(module) => self.call(&self.member_of(module, name), arguments, &keywords),
            Hint::Library(module) => {
                self.call(&Hint::Library(format!("{module}.{name}").into()), arguments, &keywords)
            }
            Hint::Class(class) => match self.summary.member(*class, name) {
                Some(Member::Method(method) | Member::Static(method)) => {
                    self.pass(method, 0, arguments, &keywords)
                }
                Some(Member::OfClass(method)) => self.pass(method, 1, arguments, &keywords),
                Some(Member::Wrapped(method)) => self.result_of_calling(method),
                _ => Hint::Unknown,
            },
            Hint::Instance(_) | Hint::AnyInstance | Hint::Unknown => match self.field(id, &receiver, name) {
                Some(field) => self.call(&self.at(field), arguments, &keywords),
                None => self.call_member(id, &receiver, name, arguments, &keywords),
            },
            builtin => {
                let owner = match builtin {
                    Hint::Of(Container::Dict | Container::Mapping, _) => "dict",
                    Hint::Of(Container::Set | Container::FrozenSet, _) => "set",
                    Hint::Of(Container::View, _) if name == "cast" => {
                        return Hint::of(Container::View, [Hint::Number]);
                    }
                    Hint::Of(..) => "list",
                    Hint::Str => "str",
                    Hint::Bytes => "bytes",
                    Hint::ByteArray => "bytearray",
                    Hint::Int => "int",
                    Hint::Complex => "complex",
                    Hint::Numberlike => "numberlike",
                    _ => return Hint::Unknown,
                };
                let positional = &arguments[..arguments.len() - keywords.len()];
                self.call_library(
                    &format!("{owner}.{name}"),
                    &[std::slice::from_ref(builtin), positional].concat(),
                )
            }
        }
    }
}
