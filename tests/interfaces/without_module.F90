subroutine factor_without_module(n, a, lda, info)
    implicit none
    integer :: n, lda, info
    double precision :: a(lda, *)
    external :: tile_dpotrf
    call tile_dpotrf('U', n, a, lda, info)
end subroutine
