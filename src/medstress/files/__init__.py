"""The one reader of tables as people save them."""
