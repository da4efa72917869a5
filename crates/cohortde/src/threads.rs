//! The threads of one call.

use rayon::prelude::*;

use crate::{Error, Result};

/// Runs `work` on the chosen number of threads. They end with it, whereas rayon's global threads
/// would be missing in a forked child of Python or R, which would wait for them for ever.
pub fn on_threads<T: Send>(
    threads: Option<usize>,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    if threads.is_some_and(|threads| !(1..=4096).contains(&threads)) {
        return Err(Error::Options("--threads must be from 1 to 4096".into()));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
    pool.map_err(|error| Error::Options(format!("--threads: {error}")))?.install(work)
}

/// Maps items on all threads. Of several errors it gives the earliest item's.
pub(crate) fn map_in_order<T: Send, U: Send>(
    items: Vec<T>,
    map: impl Fn(T) -> Result<U> + Sync + Send,
) -> Result<Vec<U>> {
    items.into_par_iter().with_max_len(1).map(map).collect::<Vec<_>>().into_iter().collect()
}
