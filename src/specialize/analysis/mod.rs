//! What is found out about a generic body before it is read.

mod demands;
mod handlers;
mod idioms;
mod obstacles;
mod reader;
mod usage;

use cranelift_entity::SecondaryMap;

use crate::facts::Hints;
use crate::ir::primitives::Meaning;
use crate::ir::*;
pub use handlers::{MISSES, QuietHandler, quiet_handler, raises_for};
pub use idioms::low_bits_mask;
pub use obstacles::obstacle;
use reader::Reader;
pub use reader::consumed_call;
pub use usage::{Demand, LocalSet, Position, Slot, Usage, bit};

impl Usage {
    pub fn of(
        id: FuncId,
        function: &Function,
        hints: &Hints,
        others: &SecondaryMap<FuncId, Option<Usage>>,
    ) -> Self {
        let body = &function.body;
        let mut usage = Usage::default();
        usage.walk(function, &hints.summary.observed[id]);
        usage.find_live(body);
        let reader = Reader::new(id, function, hints, others);
        // Demands flow from uses back to definitions, and round loops through locals.
        while usage.find_demands(&reader) {}
        usage.find_idioms(&reader);
        usage.calls_unknown = reader.calls_unknown.get();
        for call in function.calls().filter(|call| call.primitive.meaning == Meaning::CallMethod) {
            if let (Operand::Reg(method), Operand::Null) = (call.args[0], call.args[1]) {
                usage.positional_arguments[method] = Some(call.args.len() - 3);
            }
        }
        usage
    }
}
