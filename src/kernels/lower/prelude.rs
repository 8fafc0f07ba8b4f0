//! Calls into `prelude.py`: the parts of NumPy that are simplest to write as kernels.

use super::calls::Arguments;
use super::*;

impl Lowerer<'_, '_> {
    /// A call of NumPy's function `name`; `None` if the prelude does not have it.
    pub(super) fn call_prelude(&mut self, name: &str, args: &mut Arguments) -> Result<Option<Value>> {
        let finder = self.program.prelude.finder;
        match finder.look_up(FrameId::MODULE, name) {
            (Known::Kernel(def, _), _) if !name.starts_with('_') => {
                let values = self.bind_arguments(&finder.defs[def], args)?;
                self.prelude(name, values).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn prelude(&mut self, name: &str, args: Vec<Value>) -> Result<Value> {
        let (Known::Kernel(def, how), _) = self.program.prelude.finder.look_up(FrameId::MODULE, name) else {
            unreachable!("the prelude has no `{name}`")
        };
        let mode = Mode {
            is_strict: false,
            is_checked: self.request.mode.is_checked && how.is_checked,
            is_parallel: false,
            is_prelude: true,
            ..self.request.mode
        };
        let request =
            Request { def, parameters: args.iter().map(Value::type_of).collect(), result: None, mode };
        self.call_instance(&request, args).or_else(|_| self.unsupported("this operation on these arrays"))
    }
}
