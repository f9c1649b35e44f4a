//! A planned change to somebody else's file. All are planned before the first is made.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use similar::TextDiff;

use crate::{files, platform};

pub struct Change {
    pub path: PathBuf,
    /// `None` stands for no file.
    pub before: Option<String>,
    pub after: Option<String>,
    pub executable: bool,
}

pub fn left_alone(broken: &Path) -> String {
    format!("{} is left alone; mend it and try again", broken.display())
}

impl Change {
    /// The file as it is, and no change so far.
    pub fn of(path: &Path) -> anyhow::Result<Self> {
        let before = files::read_text(path)?;
        Ok(Self { path: path.to_owned(), after: before.clone(), before, executable: false })
    }

    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    pub fn diff(&self) -> String {
        let [before, after] =
            [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        let name = self.path.display().to_string();
        TextDiff::from_lines(before, after).unified_diff().header(&name, &name).to_string()
    }

    /// Finds out, ahead of any change, whether this one can be made.
    pub fn check(&self) -> anyhow::Result<()> {
        if !self.is_needed() {
            return Ok(());
        }
        files::probe(&self.target()).with_context(|| {
            format!("nothing is changed, since {} cannot be written", self.path.display())
        })
    }

    /// Writes through symbolic links and keeps the mode. What is new is private unless `public`.
    pub fn apply(&self, public: bool) -> anyhow::Result<()> {
        if !self.is_needed() {
            return Ok(());
        }
        let name = self.path.display();
        ensure!(
            files::read_text(&self.path)? == self.before,
            "{name} changed meanwhile; try again"
        );
        self.write(public).with_context(|| format!("cannot write {name}"))
    }

    fn target(&self) -> PathBuf {
        let mut target = self.path.clone();
        // Reading has shown that the links make no loop.
        while let Ok(link) = fs::read_link(&target) {
            target.pop();
            target.push(link);
        }
        target
    }

    fn write(&self, public: bool) -> std::io::Result<()> {
        let target = self.target();
        let Some(text) = &self.after else { return fs::remove_file(target) };
        let missing: Vec<_> =
            target.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            platform::create_private_folder(folder)?;
            if public {
                platform::make_public(folder)?;
            }
        }
        let permissions = fs::metadata(&target).map(|metadata| metadata.permissions()).ok();
        files::replace(&target, text.as_bytes(), permissions)?;
        if self.executable {
            platform::make_executable(&target)?;
        }
        let has_new_mode = self.before.is_none() || self.executable;
        if public && has_new_mode { platform::make_public(&target) } else { Ok(()) }
    }
}
