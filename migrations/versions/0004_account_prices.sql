-- An account's own price for each item. `price_millicredits` is that of `ocr`.

ALTER TABLE accounts ADD model_price_millicredits page_price, ADD extraction_price_millicredits page_price;
