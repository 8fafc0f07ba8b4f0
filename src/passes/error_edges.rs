//! Gives every op that can fail an edge to its block's handler, or to the function's one error exit.

use crate::ir::{Body, Control};

pub fn add_error_edges(body: &mut Body) {
    let unwind = body.append(Vec::new(), Control::Unwind);
    for &id in &body.order {
        let block = &mut body.blocks[id];
        let handler = block.handler.take().unwrap_or(unwind);
        for edge in
            block.ops.iter_mut().filter_map(|op| op.on_error_mut()).chain(block.control.on_error_mut())
        {
            *edge = Some(handler);
        }
        if matches!(block.control, Control::Fail) {
            block.control = Control::Goto(handler);
        }
    }
}
