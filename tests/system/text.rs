//! Text: the inline type, and lines and words of files.

use std::path::PathBuf;

use pondskater::Result;
use pondskater::prelude::*;
use pondskater::testing::Simulator;
use proptest::prelude::{prop_assert_eq, proptest};
use tempfile::TempDir;

use crate::fixtures::*;
use crate::properties::seeded;

const TEXT: &str = "([ab\0\x0b\u{a0}é水🐟]{0,20}[ \t\r\n\x0c]{0,2}){0,30}";

pub fn file(content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input.txt");
    std::fs::write(&path, content).unwrap();
    (folder, path)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn words_are_those_of_the_standard_library(text in TEXT) {
        let words = Vec::from_iter(Text::words(&text));
        prop_assert_eq!(Vec::from_iter(words.iter().map(Text::as_str)), Vec::from_iter(text.split_ascii_whitespace()));
        prop_assert_eq!(words, Vec::from_iter(text.split_ascii_whitespace().map(|word| Text::from(word.to_owned()))));
    }

    #[test]
    fn text_compares_as_its_string_does(a in "[a\0é]{0,17}", b in "[a\0é]{0,17}") {
        let (x, y) = (Text::from(&*a), Text::from(&*b));
        prop_assert_eq!((x == y, x.cmp(&y)), (a == b, a.cmp(&b)));
    }

    #[test]
    fn no_split_changes_a_line_or_a_word(seed: u64, text in TEXT, marked: bool) {
        let (_folder, path) = file(if marked { format!("\u{feff}{text}") } else { text.clone() });
        let (lines, words) = (Collector::new(), Collector::new());
        Simulator::new(seed).run(workflow! { lines(&path) ~> collect(&lines); words(&path) ~> collect(&words) })?;
        prop_assert_eq!(lines.take(), Vec::from_iter(text.lines()));
        prop_assert_eq!(sorted(words.take()), sorted(text.split_ascii_whitespace()));
    }

    #[test]
    fn a_byte_that_is_not_text_is_reported_on_its_line(seed: u64, before in TEXT) {
        let (_folder, path) = file([before.as_bytes(), b"\xE9 after\n"].concat());
        let error = Simulator::new(seed).run(workflow! { words(&path) ~> discard() }).unwrap_err();
        let line = before.matches('\n').count() + 1;
        prop_assert_eq!(error.cause().to_string(), format!("{}, line {line}: byte 0xE9 is not UTF-8 text", path.display()));
    }
}

#[test]
fn a_split_between_cr_and_lf_gives_two_clean_lines() -> Result<()> {
    let ((_folder, path), got, mut settings) =
        (file("ab\r\ncd\r\n"), Collector::new(), Settings::on_threads(1));
    settings.split_size = 3;
    workflow! { lines(path) ~> collect(&got) }.run_with(settings)?;
    assert_eq!(got.take(), ["ab", "cd"]);
    Ok(())
}

#[test]
fn a_file_in_utf_16_is_read_by_its_mark() -> Result<()> {
    let (_folder, path) = file(Vec::from_iter("\u{feff}été 水".encode_utf16().flat_map(u16::to_le_bytes)));
    let got = Collector::new();
    workflow! { words(path) ~> collect(&got) }.run()?;
    assert_eq!(sorted(got.take()), ["été", "水"]);
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_line_that_never_ends_is_refused() {
    let error = workflow! { lines("/dev/zero") ~> discard() }.run().unwrap_err();
    assert_eq!(error.cause().to_string(), "/dev/zero, line 1: a line is longer than the limit of 64 MB");
}

#[test]
fn an_output_file_is_replaced_whole_or_not_at_all() -> Result<()> {
    let (folder, path) = file("1\n2\n");
    let double = |fails: bool| {
        let double = move |line: String| if fails && line == "2" { panic!("midway") } else { line.repeat(2) };
        workflow! { source(["1", "2"].map(String::from)) ~> map(double) ~> write(&path) }.run()
    };
    assert!(double(true).is_err());
    assert_eq!(std::fs::read_to_string(&path)?, "1\n2\n");
    double(false)?;
    assert_eq!(std::fs::read_to_string(&path)?, "\"11\"\n\"22\"\n");
    wait_until("nothing else is left", || folder.path().read_dir().unwrap().count() == 1);
    Ok(())
}

fn words_of(path: PathBuf) -> Result<Vec<Text>> {
    let got = Collector::new();
    workflow! { words(path) ~> collect(&got) }.run_with(Settings::on_threads(1))?;
    Ok(got.take())
}

#[test]
fn folders_and_patterns_give_each_file_once_in_name_order() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let at = |name| folder.path().join(name);
    std::fs::create_dir(at("inner"))?;
    for (name, text) in
        [("b.txt", "b"), ("a.txt", "a"), ("inner/c.txt", "c"), ("z[1].log", "z"), (".hidden.txt", "no")]
    {
        std::fs::write(at(name), text)?;
    }
    assert_eq!(words_of(at(""))?, ["a", "b", "c", "z"]);
    assert_eq!(sorted(words_of(at("**/*"))?), ["a", "b", "c", "z"]);
    assert_eq!(words_of(at("*.txt"))?, ["a", "b"]);
    assert_eq!(words_of(at("z[1].log"))?, ["z"]);
    assert!(words_of(at("*.csv")).unwrap_err().to_string().contains("no file matches"));
    Ok(())
}

#[test]
fn every_member_of_an_archive_is_read_and_one_that_is_cut_off_is_an_error() -> Result<()> {
    let zstd = |text: &[u8]| zstd::encode_all(text, 0);
    let folder = tempfile::tempdir()?;
    for (name, members) in
        [("a.txt.GZ", [gzip("a b"), gzip("c d")]), ("a.zst", [zstd(b"a b")?, zstd(b"c d")?])]
    {
        let (path, packed) = (folder.path().join(name), members.concat());
        std::fs::write(&path, &packed)?;
        assert_eq!(words_of(path.clone())?, ["a", "bc", "d"]);
        for length in (1..packed.len()).filter(|&length| length != members[0].len()) {
            std::fs::write(&path, &packed[..length])?;
            assert!(
                words_of(path.clone()).is_err_and(|error| error.to_string().contains(name)),
                "{name}, {length} bytes"
            );
        }
    }
    Ok(())
}
