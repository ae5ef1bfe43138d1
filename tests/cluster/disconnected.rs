//! A site with no route out.
