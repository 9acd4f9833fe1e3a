-- Today's scoring cannot use the model of format 1. Its results stay until `run` renews them.
UPDATE kgsql_store.stages SET fingerprint = 'retired' WHERE stage = 'train';
