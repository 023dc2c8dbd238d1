site_name: Relatune
site_description: Facts out of documents, from a table of relations or a few examples

theme:
  name: material
  font: false  # web fonts would be fetched from another host
  features: [content.code.copy, navigation.footer, navigation.sections]

use_directory_urls: false  # so that site/index.html opens without a server
exclude_docs: /hooks/
hooks: [docs/hooks/commands.py, docs/hooks/names.py, docs/hooks/offline_search.py]
watch: [platform, relatune, search_spaces, trainables]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search

extra:
  polyfills: [search/from-disk.js]  # written by docs/hooks/offline_search.py

nav:
  - index.md
  - tutorial.md
  - Documents:
      - how-to/extract.md
      - how-to/relations.md
      - how-to/graph.md
      - how-to/page.md
      - concepts/facts.md
      - how-to/score.md
      - how-to/choose-a-model.md
      - how-to/python.md
      - how-to/export.md
      - how-to/serve.md
  - Searches:
      - how-to/search.md
      - concepts/search.md
      - how-to/review.md
      - how-to/cluster.md
  - Marked pairs:
      - how-to/teach.md
      - concepts/teaching.md
      - how-to/finetune.md
      - how-to/predict.md
      - how-to/distill.md
  - Research:
      - how-to/train.md
      - concepts/episodes.md
      - concepts/methods.md
      - how-to/reproduce.md
      - extending.md
  - Reference:
      - reference/commands.md
      - reference/output.md
      - reference/python.md
      - reference/spaces.md
      - reference/settings.md
      - reference/formats.md
      - reference/documents.md
      - reference/graph.md
      - reference/http.md
      - reference/storage.md
  - benchmarks.md
  - architecture.md
