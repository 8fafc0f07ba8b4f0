//! Tuple, list, set and dict displays.

use super::*;
use crate::syntax::tree::DictEntry;

/// A display of more literals than this is built from one constant.
const MAX_LITERALS: usize = 12;

/// How to make one kind of collection, add an item, and add those of an iterable.
pub struct Collection {
    pub new: &'static Primitive,
    pub add: &'static Primitive,
    pub add_all: &'static Primitive,
}

pub static LIST: Collection =
    Collection { new: &core::NEW_LIST, add: &core::LIST_APPEND, add_all: &language::LIST_EXTEND };
pub static SET: Collection =
    Collection { new: &core::NEW_SET, add: &core::SET_ADD, add_all: &language::SET_UPDATE };

impl Lowerer<'_> {
    pub(super) fn tuple(&mut self, items: &[ExprId], span: Span) -> Operand {
        if let Some(constants) = self.fold_all(items) {
            return self.code.constant(Constant::Tuple(constants));
        }
        if items.len() <= MAX_OPERANDS && !items.iter().any(|&item| self.is_starred(item)) {
            return self.apply(&core::NEW_TUPLE, items, span);
        }
        let list = self.list(items, span);
        self.code.call(&language::LIST_TO_TUPLE, &[list])
    }

    pub(super) fn list(&mut self, items: &[ExprId], span: Span) -> Operand {
        self.collection(&LIST, items, span)
    }

    pub(super) fn set(&mut self, items: &[ExprId], span: Span) -> Operand {
        match self.set_template(items) {
            Some(template) => self.instantiate(template),
            None => self.collection(&SET, items, span),
        }
    }

    fn collection(&mut self, kind: &Collection, items: &[ExprId], span: Span) -> Operand {
        let plain = items.iter().take(MAX_OPERANDS).take_while(|&&item| !self.is_starred(item)).count();
        let collection = self.apply(kind.new, &items[..plain], span);
        items[plain..].iter().for_each(|&item| self.add_item(kind, collection, item, span));
        collection
    }

    pub(super) fn add_item(&mut self, kind: &Collection, collection: Operand, item: ExprId, span: Span) {
        let (primitive, value) = match self.kind(item) {
            ExprKind::Starred(iterable) => (kind.add_all, self.expression(*iterable)),
            _ => (kind.add, self.expression(item)),
        };
        self.at(span);
        self.code.run(primitive, &[collection, value]);
    }

    pub(super) fn dict(&mut self, entries: &[DictEntry], span: Span) -> Operand {
        let leading =
            entries.iter().take(MAX_OPERANDS / 2).map_while(|entry| Some([entry.key?, entry.value]));
        let items: Vec<ExprId> = leading.flatten().collect();
        let dict = self.apply(&core::NEW_DICT, &items, span);
        entries[items.len() / 2..].iter().for_each(|&entry| self.add_entry(dict, entry, span));
        dict
    }

    pub(super) fn add_entry(&mut self, dict: Operand, entry: DictEntry, span: Span) {
        let key = entry.key.map(|key| self.expression(key));
        let value = self.expression(entry.value);
        self.at(span);
        match key {
            Some(key) => self.code.run(&core::DICT_INSERT, &[dict, key, value]),
            None => self.code.run(&language::DICT_UPDATE, &[dict, value]),
        }
    }

    /// An operand that is only searched or iterated over, so that a list or set need not be mutable.
    pub(super) fn iterable(&mut self, id: ExprId) -> Operand {
        match self.kind(id) {
            ExprKind::List(items) => self.tuple(items, self.tree[id].span),
            ExprKind::Set(items) if let Some(constants) = self.fold_all(items) => {
                self.code.constant(Constant::FrozenSet(constants))
            }
            _ => self.expression(id),
        }
    }

    /// A large display that holds nothing but literals and such displays, as a single call.
    pub(super) fn table(&mut self, id: ExprId) -> Option<Operand> {
        let mut literals = 0;
        let template = self.template(id, &mut literals)?;
        (literals > MAX_LITERALS).then(|| self.instantiate(template))
    }

    fn instantiate(&mut self, template: Constant) -> Operand {
        let template = self.code.constant(template);
        self.code.call(&language::BUILD_TABLE, &[template])
    }

    /// The description that `oph_build_table` reads: a constant, or a tuple that starts with a tag.
    fn template(&mut self, id: ExprId, literals: &mut usize) -> Option<Constant> {
        *literals += 1;
        let (tag, items) = match (self.fold(id), self.kind(id)) {
            (Some(tuple @ Constant::Tuple(_)), _) => return Some(tagged("=", [tuple])),
            (Some(constant), _) => return Some(constant),
            (None, ExprKind::Set(items)) => return self.set_template(items),
            (None, ExprKind::Tuple(items)) => ("(", items.clone()),
            (None, ExprKind::List(items)) => ("[", items.clone()),
            (None, ExprKind::Dict(entries)) => {
                let pairs: Option<Vec<_>> =
                    entries.iter().map(|entry| Some([entry.key?, entry.value])).collect();
                (":", pairs?.concat())
            }
            _ => return None,
        };
        let items: Option<Vec<Constant>> =
            items.into_iter().map(|item| self.template(item, literals)).collect();
        Some(tagged(tag, items?))
    }

    /// The interpreter copies a set of three constants or more from a frozen one, which shows in its order.
    fn set_template(&mut self, items: &[ExprId]) -> Option<Constant> {
        let constants = self.fold_all(items).filter(|constants| constants.len() > 2)?;
        Some(tagged("{", [Constant::FrozenSet(constants)]))
    }
}

fn tagged(tag: &str, items: impl IntoIterator<Item = Constant>) -> Constant {
    Constant::Tuple(std::iter::once(Constant::str(tag)).chain(items).collect())
}
