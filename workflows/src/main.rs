//! The `pondskater` command: ready workflows, written as any application would write its own.

mod convert;
mod wordcount;

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    pondskater::App::new("pondskater")
        .version(env!("CARGO_PKG_VERSION"))
        .workflow("wordcount", "Counts the words of text files", wordcount::workflow)
        .workflow(
            "convert",
            "Gives the records of CSV, JSON or Parquet files in another format",
            convert::workflow,
        )
        .main()
}
