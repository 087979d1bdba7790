# tools/manual.sh builds this. tools/manual_pages.py adds the front page and the reference.
site_name: restride
site_description: Named axes for any array, and layout conversion at copy speed
use_directory_urls: false # So that the site also opens from a disk.
hooks: [tools/manual_pages.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [tools/manual_signatures.py]
            filters: ["!^_", "^__(init|getitem|len)__$"]
            group_by_category: false
            heading_level: 1
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - restride: index.md
      - tutorial.md
      - when-it-helps.md
      - terms.md
      - building.md
  - Jobs:
      - feed-a-model.md
      - rearrange-inside-a-model.md
      - rechunk-a-dataset.md
      - port-weights.md
      - call-cudnn.md
      - use-from-cpp-or-julia.md
  - Arrays:
      - python.md
      - frameworks.md
      - views.md
      - transforms.md
      - interop.md
      - julia.md
  - Files:
      - command-line.md
      - files.md
      - datasets.md
      - weights.md
      - file-formats.md
      - hdf5.md
      - netcdf.md
      - zarr.md
      - images.md
  - cuDNN:
      - cudnn.md
      - cudnn-layers.md
      - cudnn-rnn.md
      - cudnn-sequences.md
  - Reference:
      - reference/python.md
      - reference/restride.md
      - reference/restride.cudnn.md
      - reference/restride.torch.md
      - reference/restride.dask.md
      - reference/cpp.md
      - reference/program.md
  - Project:
      - performance.md
      - architecture.md
      - changelog.md
