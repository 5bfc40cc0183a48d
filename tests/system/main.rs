//! Whole-system tests, in one binary so that they link once.

mod actors;
mod command_line;
mod fixtures;
mod jobs;
mod language;
mod mistakes;
mod properties;
mod strategies;
mod text;
mod workflows;
