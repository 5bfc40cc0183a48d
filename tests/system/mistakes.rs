//! Each mistake that the compiler can see is an error on the user's own line.

#[test]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("mistakes/*.rs");
}
