// naga includes this header, and our kernels need nothing from it.
