//! `import` and `from ... import`.

use super::*;
use crate::syntax::tree::{Alias, Name};

impl Lowerer<'_> {
    pub(super) fn import(&mut self, alias: &Alias, is_lazy: bool) {
        let package = self.import_module(&alias.name.text, Constant::None, 0, self.laziness(is_lazy));
        let mut path = alias.name.text.split('.');
        let top = path.next().expect("a name has a first part");
        let Some(rename) = &alias.rename else { return self.store_name(top, package) };
        let module = path.fold(package, |parent, child| {
            let child = self.text(child);
            self.code.call(&language::IMPORT_FROM, &[parent, child])
        });
        self.store_name(&rename.text, module);
    }

    pub(super) fn import_from(&mut self, module: Option<&Name>, level: u32, names: &[Alias], is_lazy: bool) {
        let is_star = names[0].name.text == "*";
        let wanted = Constant::Tuple(names.iter().map(|alias| Constant::str(&alias.name.text)).collect());
        let name = module.map_or("", |module| &module.text);
        let laziness =
            if is_star || name == "__future__" { "OPH_NEVER_LAZY" } else { self.laziness(is_lazy) };
        let module = self.import_module(name, wanted, level, laziness);
        if is_star {
            return self.code.run(&language::IMPORT_STAR, &[module]);
        }
        for alias in names {
            let name = self.mangled(&alias.name.text);
            let value = self.code.call(&language::IMPORT_FROM, &[module, name]);
            self.store_name(&alias.rename.as_ref().unwrap_or(&alias.name).text, value);
        }
    }

    fn import_module(&mut self, name: &str, wanted: Constant, level: u32, laziness: &'static str) -> Operand {
        let args = [
            self.mangled(name),
            self.code.constant(wanted),
            Operand::Int(level.into()),
            Operand::Symbol(laziness),
        ];
        self.code.call(&language::IMPORT_MODULE, &args)
    }

    /// From 3.15, a setting or `__lazy_modules__` can make a plain import at the top level lazy too.
    fn laziness(&self, is_lazy: bool) -> &'static str {
        match is_lazy {
            true => "OPH_LAZY",
            false if self.scope == Scopes::MODULE && self.try_depth == 0 => "OPH_MAYBE_LAZY",
            false => "OPH_NEVER_LAZY",
        }
    }
}
