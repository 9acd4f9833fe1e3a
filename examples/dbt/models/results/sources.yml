sources:
  - name: kgsql
    description: The views that kgsql keeps in this database.
    tables:
      - name: filled_cells
