//! Whole-system tests, in one binary so that they link once.

mod actors;
mod cluster;
mod command_line;
mod fixtures;
mod jobs;
mod language;
mod mistakes;
mod placement;
mod processes;
mod properties;
mod servers;
mod strategies;
mod text;
mod workflows;
