# action-shaping, with the mask of the thesis's equation 4.1.
plugins: [shaping, masking, locator]
shaping: {prefer: false}
masking: {prefer: true, forbid: false, form: product}
