subroutine factor_without_module(n, a, lda, info)
    implicit none
    integer :: n, lda, info
    double precision :: a(lda, *)
    external :: tile_dpotrf_64
    call tile_dpotrf_64('U', n, a, lda, info)
end subroutine
