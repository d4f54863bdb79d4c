site_name: bodyprior
site_description: Find a person's body in a photo or video and return a posterior.
site_dir: build/site
use_directory_urls: false # so that the pages also open from disk

theme:
  name: material
  font: false # the pages load nothing from another host
  features: [navigation.sections, navigation.footer, content.code.copy]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.snippets: { check_paths: true }
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/as-installed]
          options:
            allow_inspection: false
            docstring_section_style: list
            filters: ["!^_", "!^from_", "!^estimates"]
            heading_level: 3
            inherited_members: true
            line_length: 80
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Using it:
      - Fitting a photo: fitting.md
      - Tracking a whole body: whole-body-tracking.md
      - Tracking an upper body: tracking.md
      - Measuring movement: movement.md
      - Another detector's keypoints: keypoints.md
      - Batches and clusters: batches.md
  - Changing the model:
      - Priors: priors.md
      - Checking a result: checking.md
      - Your own cue or model: extending.md
      - Training a prior: training.md
      - From images to a study: studies.md
  - The models:
      - The whole body: shape-model.md
      - Its equations: shape-equations.md
      - The upper body's equations: upper-body-equations.md
      - The learned cue: network.md
  - Reference:
      - The result: result-layout.md
      - Python: api.md
      - Commands: commands.md
      - Files and limits: files.md
  - Measurements:
      - Accuracy: results.md
      - Calibration: calibration.md
      - Speed: speed.md
      - The shape paper: shape-paper.md
      - The tracking paper: tracking-paper.md
      - Running the experiments: experiments.md
  - About:
      - Data and credits: data.md
      - Architecture: architecture.md
