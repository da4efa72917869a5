//! What the Python and R packages share: objects in memory as inputs, options as those languages
//! write them, and work that their one thread can watch and interrupt.

mod blocks;
mod object;
pub mod options;
mod subset;
mod watch;

pub use blocks::Blocks;
pub use object::{Counts, Layer, Object, labels};
pub use subset::Picks;
pub use watch::{Progress, watch};
